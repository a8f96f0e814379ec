import { expect, test, vi } from "vitest";

test("reads and writes preferences under their stored names", async () => {
  const storedState = { ghost: true, names: false, smooth: true, hintSeen: true, sheetSize: 6 };
  let storedJson = JSON.stringify({ state: storedState, version: 0 });
  const localStorage = {
    getItem: () => storedJson,
    setItem: (_key: string, json: string) => (storedJson = json),
  };
  vi.stubGlobal("window", { localStorage });
  const { getPreferences, setPreferences } = await import("./preferences");
  expect(getPreferences()).toMatchObject({
    showsPreviousFrame: true,
    showsLabels: false,
    isSmoothingEnabled: true,
    isHintDismissed: true,
    sheetSize: 6,
    brushSize: 10,
  });

  setPreferences({ showsPreviousFrame: false });
  expect(JSON.parse(storedJson)).toMatchObject({ state: { ...storedState, ghost: false } });
  expect(storedJson).not.toContain("showsPreviousFrame");
});
