// This lists every directory under src/, from the lowest layer up. Each may import only those before it.
const LAYERS = [
  "shared/masks",
  "shared/ui",
  "shared/api",
  "shared/annotations",
  "shared/rendering",
  "shared/components",
  "shared",

  "session",
  "outbox",
  "layout",

  "editor/model/state",
  "editor/model/navigation",
  "editor/model/edits",
  "editor/model/review",
  "editor/model",
  "editor/model/sync",
  "editor/tools",
  "editor/views/common",
  "editor/views/workflow",
  "editor/views/panels",
  "editor/views/stage",
  "editor/views/sheet",
  "editor/views/timeline",
  "editor/views",

  "features/jobs",
  "features/workflow",
  "features/imports",
  "features/exports",
  "features/scoring",
  "features/audits",
  "features/dashboard",
  "features/models",
  "features/members",
  "features/projects",

  "app",
];

/**
 * Returns a pattern that matches the files directly in `directories`, and not those in their subdirectories.
 */
const buildFilePattern = (directories) => `^src/(${directories.join("|")})/[^/]+$`;
const UNLISTED_FILES = { path: "^src/", pathNot: buildFilePattern(LAYERS) };

const forbiddenRules = [
  ...LAYERS.map((directory, index) => ({
    name: `layer-order:${directory}`,
    from: { path: buildFilePattern([directory]) },
    to: { path: "^src/", pathNot: buildFilePattern(LAYERS.slice(0, index + 1)) },
  })),
  { name: "directory-not-in-layers", from: UNLISTED_FILES, to: {} },
  { name: "no-orphan-file", from: { path: "^src/", orphan: true }, to: {} },
  { name: "no-file-cycle", from: {}, to: { circular: true } },
  { name: "no-unresolved-import", from: {}, to: { couldNotResolve: true } },
  {
    name: "no-react-in-model-or-tools",
    from: { path: "^src/editor/(model|tools)/" },
    to: { path: "(^|/)node_modules/(@types/)?(react|react-dom|@mantine)/" },
  },
];

/** @type {import("dependency-cruiser").IConfiguration} */
export default {
  forbidden: forbiddenRules.map((rule) => ({ ...rule, severity: "error" })),
  options: {
    // This option makes type-only imports count as dependencies.
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
    doNotFollow: { path: "node_modules" },
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "types", "default"] },
  },
};
