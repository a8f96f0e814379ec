import type { Outbox } from "../../../outbox/outbox";
import type { Shape } from "../../../shared/annotations/shapes";
import type { Sequence } from "../../../shared/api/types";
import type { EditorState } from "./state";
import type { Tool, ToolName } from "./tool";

/**
 * The state, selection and tool operations of `Editor`. Each part of the editor picks the members that it
 * uses into its own host interface, so that no part imports `Editor`.
 */
export interface EditorCore {
  readonly sequence: Sequence;
  readonly outbox: Outbox;
  readonly state: EditorState;
  readonly tool: Tool;
  readonly shapes: readonly Shape[];
  readonly selectedShape: Shape | undefined;
  readonly isFrameLoaded: boolean;
  readonly isArchived: boolean;
  setState(partialState: Partial<EditorState>): void;
  getTrackName(trackId: number): string;
  getClassId(trackId: number): number | undefined;
  isVisible(trackId: number): boolean;
  selectTrack(trackId: number | null): void;
  selectTool(tool: ToolName): void;
  updateTool(applyAction: (tool: Tool) => void): void;
  finishGesture(): void;
  requestRedraw(): void;
}
