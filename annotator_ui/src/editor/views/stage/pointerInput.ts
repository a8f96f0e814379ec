import type { Point } from "../../../shared/masks/mask";
import { clampValue } from "../../../shared/masks/rect";
import { mapPointToFrame } from "../../../shared/rendering/viewport";
import type { Editor } from "../../model/editor";
import { getPreferences } from "../../model/state/preferences";
import type { PointerInput } from "../../model/state/tool";

const [MIDDLE_BUTTON, RIGHT_BUTTON] = [1, 2];
const MIDDLE_BUTTON_BIT = 4;
const WHEEL_LINE_PIXELS = 33;

/**
 * Translates the pointer events of `stage` into pan, zoom and tool calls. Returns a function that removes the
 * listeners.
 */
export function addPointerListeners(editor: Editor, stage: HTMLElement): () => void {
  const abortController = new AbortController();
  const addListener = <EventName extends keyof HTMLElementEventMap>(
    name: EventName,
    handleEvent: (event: HTMLElementEventMap[EventName]) => void,
  ) => stage.addEventListener(name, handleEvent, { signal: abortController.signal, passive: false });
  let dragMode: "tool" | "pan" | null = null;
  let lastScreenPosition: Point = { x: 0, y: 0 };

  function toPointerInput(event: MouseEvent): PointerInput {
    const { left, top } = stage.getBoundingClientRect();
    const screenPosition = { x: event.clientX - left, y: event.clientY - top };
    const position = mapPointToFrame(editor.state.viewport, screenPosition);
    return {
      position,
      screenPosition,
      isRightButton: event.button === RIGHT_BUTTON,
      shiftKey: event.shiftKey,
      altKey: event.altKey,
    };
  }

  addListener("pointerdown", (event) => {
    if (!event.isPrimary) return;
    stage.setPointerCapture(event.pointerId);
    const pointer = toPointerInput(event);
    lastScreenPosition = pointer.screenPosition;
    // A trackpad has no middle button, so a drag with Ctrl also pans.
    dragMode = event.button === MIDDLE_BUTTON || event.ctrlKey || event.metaKey ? "pan" : "tool";
    if (dragMode === "tool") editor.updateTool((tool) => tool.onPointerDown(pointer));
  });
  addListener("pointermove", (event) => {
    if (!event.isPrimary) return;
    const pointer = toPointerInput(event);
    if (dragMode === "pan" || event.buttons & MIDDLE_BUTTON_BIT) {
      editor.camera.panBy(
        pointer.screenPosition.x - lastScreenPosition.x,
        pointer.screenPosition.y - lastScreenPosition.y,
      );
    } else {
      // A fast brush stroke is accurate only if it includes the coalesced events between two animation
      // frames.
      const isPainting = dragMode && ["brush", "eraser"].includes(editor.state.tool);
      const coalescedPointers = isPainting
        ? (event.getCoalescedEvents?.() ?? []).slice(0, -1).map(toPointerInput)
        : [];
      editor.updateTool((tool) =>
        [...coalescedPointers, pointer].forEach((sample) => tool.onPointerMove(sample)),
      );
    }
    lastScreenPosition = pointer.screenPosition;
  });
  addListener("pointerup", (event) => {
    if (dragMode === "tool") editor.updateTool((tool) => tool.onPointerUp(toPointerInput(event)));
    dragMode = null;
  });
  addListener("pointercancel", () => {
    if (dragMode === "tool") editor.finishGesture();
    dragMode = null;
  });
  addListener("pointerleave", () => editor.updateTool((tool) => tool.onPointerLeave?.()));
  addListener("dblclick", () => {
    const { tool, selectedTrackId } = editor.state;
    if (tool !== "select") return;
    if (selectedTrackId === null) editor.camera.fitFrame();
    else editor.selectTool("outline");
  });
  addListener("wheel", (event) => {
    event.preventDefault();
    const pixelsPerUnit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PIXELS;
    const [dx, dy] = [event.deltaX * pixelsPerUnit, event.deltaY * pixelsPerUnit];
    // Browsers report a pinch as a wheel event with `ctrlKey` set.
    const isPinch = event.ctrlKey;
    if (!isPinch && (getPreferences().scrollPans || Math.abs(dx) > Math.abs(dy)))
      editor.camera.panBy(-dx, -dy);
    else
      editor.camera.zoomBy(
        Math.exp(clampValue(-dy * (isPinch ? 0.01 : 0.002), -0.3, 0.3)),
        toPointerInput(event).screenPosition,
      );
  });
  addListener("contextmenu", (event) => event.preventDefault());
  addListener("mousedown", (event) => event.button === MIDDLE_BUTTON && event.preventDefault());
  return () => abortController.abort();
}
