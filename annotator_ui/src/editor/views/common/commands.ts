import * as icons from "lucide-react";
import { IGNORE_TRACK_ID } from "../../../shared/annotations/shapes";
import { showNotice } from "../../../shared/ui/notifications";
import type { Editor } from "../../model/editor";
import { getWorklist } from "../../model/review/worklist";
import { getPreferences, setPreferences } from "../../model/state/preferences";
import type { TrackFlag } from "../../model/state/state";
import type { ToolName } from "../../model/state/tool";
import type { Command } from "./command";
import { toggleFocus } from "./focus";
import { SUGGESTION_COMMANDS } from "./suggestionCommands";

const JUMP_FRAME_COUNT = 10;

const createToolCommand = (
  name: ToolName,
  title: string,
  keys: string[],
  icon: icons.LucideIcon,
): Command => ({
  title,
  keys,
  icon,
  isEnabledInSheet: true,
  runCommand: (editor) => editor.selectTool(name),
});

const createStepCommand = (
  offset: number,
  title: string,
  keys: string[],
  icon: icons.LucideIcon,
): Command => ({
  title,
  keys,
  icon,
  isRepeatable: true,
  runCommand: ({ player }, isRepeat) => (isRepeat ? player.stepIfLoaded(offset) : player.stepFrames(offset)),
});

const createFlagToggler = (flag: TrackFlag) => (editor: Editor) => {
  const { selectedTrackId } = editor.state;
  if (selectedTrackId === null) showNotice("Select an object first");
  else editor.toggleTrackFlag(flag, selectedTrackId);
};

/**
 * Finishes the current gesture. A finished polygon opens in the outline tool, so that its vertices can be
 * edited.
 */
function finishDrawing(editor: Editor): void {
  if (editor.state.tool === "polygon" && editor.tool.isBusy) editor.selectTool("outline");
  else editor.finishGesture();
}

function toggleSheet(editor: Editor): void {
  editor.finishGesture();
  editor.setState({ isSheetOpen: !editor.state.isSheetOpen, isPlaying: false, pairingMode: null });
  if (!editor.state.isSheetOpen || editor.state.selectedTrackId) return;
  const { unfinishedTracks, tracksToReview } = getWorklist(editor);
  const firstTrack =
    (editor.transitions.canReview ? tracksToReview.at(0) : undefined) ?? unfinishedTracks.at(0);
  if (firstTrack) editor.selectTrack(firstTrack.id);
  else editor.selectNextTrack(1);
}

function startNewObject(editor: Editor): void {
  const { tool: currentTool } = editor.state;
  editor.selectTool(["segment", "polygon", "brush", "box"].includes(currentTool) ? currentTool : "segment");
  editor.selectTrack(null);
}

/** Starts interactive segmentation from an empty mask, and discards the prompts of an unfinished gesture. */
function restartSegmentation(editor: Editor): void {
  if (editor.state.tool !== "segment") editor.selectTool("segment");
  editor.updateTool((tool) => tool.restartFromEmptyMask?.());
}

function toggleIgnoreRegion(editor: Editor): void {
  const isIgnoreRegionSelected = editor.state.selectedTrackId === IGNORE_TRACK_ID;
  editor.selectTool(isIgnoreRegionSelected ? "select" : "addPolygon");
  editor.selectTrack(isIgnoreRegionSelected ? null : IGNORE_TRACK_ID);
}

function openHistory(editor: Editor): void {
  editor.finishGesture();
  if (editor.state.selectedTrackId) editor.setState({ dialog: "history" });
  else showNotice("Select an object first");
}

// prettier-ignore
export const COMMAND_GROUPS = {
  Review: {
    nextInQueue: { title: "Next mask in the queue", keys: ["Q"], icon: icons.ArrowRight, isEnabledInSheet: true, runCommand: ({ reviewQueue }) => void reviewQueue.openNextItem() },
    previousInQueue: { title: "Back in the queue", keys: ["Shift+Q"], icon: icons.ArrowLeft, runCommand: ({ reviewQueue }) => reviewQueue.openPreviousItem() },
    accept: { title: "Accept, and move on in the queue", keys: ["A"], icon: icons.Check, runCommand: ({ reviewQueue }) => reviewQueue.acceptSelectedMask() },
    acceptFrame: { title: "Accept the whole frame, or sheet page", keys: ["Shift+A"], icon: icons.CheckCheck, runCommand: ({ reviewQueue }) => reviewQueue.acceptFrame() },
    markNothingVisible: { title: "Nothing visible here", keys: ["X"], icon: icons.CircleOff, runCommand: ({ maskEdits }) => maskEdits.markNothingVisible() },
    sheet: { title: "Contact sheet of the track", keys: ["G"], icon: icons.LayoutGrid, isEnabledInSheet: true, runCommand: toggleSheet },
    history: { title: "History of this mask", keys: ["Y"], icon: icons.History, runCommand: openHistory },
  },
  Team: {
    comment: { title: "Pin a comment", keys: ["Shift+C"], icon: icons.MessageSquarePlus, runCommand: ({ comments }) => comments.startComment() },
    submitTrack: { title: "Hand the track in for review", keys: ["Shift+Enter"], icon: icons.Send, isEnabledInSheet: true, runCommand: ({ transitions }) => transitions.submitTrack() },
    approve: { title: "Approve the track, in the sheet", keys: ["Ctrl+Enter"], runCommand: (editor) => editor.transitions.canReview && toggleSheet(editor) },
  },
  Suggestions: SUGGESTION_COMMANDS,
  Drawing: {
    select: createToolCommand("select", "Select and pan", [], icons.MousePointer2),
    segment: createToolCommand("segment", "Smart clicks", ["S"], icons.WandSparkles),
    restartSegmentation: { title: "Smart clicks, starting afresh", keys: ["Shift+S"], icon: icons.RotateCcw, runCommand: restartSegmentation },
    polygon: { title: "Draw a polygon, or finish", keys: ["N"], icon: icons.Pentagon, runCommand: (editor) => editor.tool.isBusy ? finishDrawing(editor) : editor.selectTool("polygon") },
    outline: createToolCommand("outline", "Edit the outline", ["W"], icons.Spline),
    brush: createToolCommand("brush", "Brush", ["Shift+1", "1"], icons.Brush),
    eraser: createToolCommand("eraser", "Eraser", ["Shift+2", "2"], icons.Eraser),
    addPolygon: createToolCommand("addPolygon", "Add a polygon", ["Shift+3", "3"], icons.SquaresUnite),
    subtractPolygon: createToolCommand("subtractPolygon", "Subtract a polygon", ["Shift+4", "4"], icons.SquaresSubtract),
    box: createToolCommand("box", "Box", ["B"], icons.VectorSquare),
    decreaseBrushSize: { title: "Smaller brush", keys: ["["], isRepeatable: true, runCommand: ({ toolContext }) => { toolContext.brushSize = Math.floor(toolContext.brushSize / 1.2); } },
    increaseBrushSize: { title: "Larger brush", keys: ["]"], isRepeatable: true, runCommand: ({ toolContext }) => { toolContext.brushSize = Math.ceil(toolContext.brushSize * 1.2); } },
    finish: { title: "Finish", keys: ["Enter"], icon: icons.Check, runCommand: finishDrawing },
    cancel: { title: "Cancel, or step out", keys: ["Esc"], icon: icons.X, isEnabledInSheet: true, runCommand: (editor) => editor.handleEscape() },
  },
  Objects: {
    newObject: { title: "New object", keys: ["Shift+N"], icon: icons.Plus, isEnabledInSheet: true, runCommand: startNewObject },
    ignoreRegion: { title: "Edit the ignore region", keys: ["I"], icon: icons.Ban, runCommand: toggleIgnoreRegion },
    nextObject: { title: "Next object", keys: ["Tab", "↓"], isRepeatable: true, isEnabledInSheet: true, runCommand: (editor) => editor.selectNextTrack(1) },
    previousObject: { title: "Previous object", keys: ["Shift+Tab", "↑"], isRepeatable: true, isEnabledInSheet: true, runCommand: (editor) => editor.selectNextTrack(-1) },
    propagateForward: { title: "Follow forward", keys: ["T"], icon: icons.ArrowRightFromLine, runCommand: ({ trackEdits }) => trackEdits.propagateTrack("forward") },
    propagateBackward: { title: "Follow backward", keys: ["Shift+T"], icon: icons.ArrowLeftFromLine, runCommand: ({ trackEdits }) => trackEdits.propagateTrack("backward") },
    outside: { title: "Outside until the next keyframe", keys: ["O"], icon: icons.LogOut, runCommand: ({ trackEdits }) => trackEdits.markOutside("keyframe") },
    markOutsideToEnd: { title: "Outside from here on", keys: ["Shift+O"], icon: icons.ArrowRightToLine, runCommand: ({ trackEdits }) => trackEdits.markOutside("end") },
    split: { title: "Split the track here", keys: ["Alt+M"], icon: icons.Scissors, runCommand: ({ trackEdits }) => trackEdits.splitTrack() },
    merge: { title: "Merge with another track", keys: ["M"], icon: icons.Merge, runCommand: ({ trackEdits }) => trackEdits.startPairing("merge") },
    swap: { title: "Swap identities from here on", keys: ["Shift+M"], icon: icons.Shuffle, runCommand: ({ trackEdits }) => trackEdits.startPairing("swap") },
    bringToFront: { title: "Bring to front", keys: ["+", "="], icon: icons.BringToFront, runCommand: ({ maskEdits }) => maskEdits.setDepth("front") },
    sendToBack: { title: "Send to back", keys: ["-"], icon: icons.SendToBack, runCommand: ({ maskEdits }) => maskEdits.setDepth("back") },
    lock: { title: "Lock", keys: ["L"], icon: icons.Lock, runCommand: createFlagToggler("lockedTrackIds") },
    delete: { title: "Delete the track", keys: ["Del"], icon: icons.Trash2, runCommand: ({ trackEdits }) => trackEdits.deleteTrack() },
  },
  Frames: {
    nextFrame: createStepCommand(1, "Next frame", ["F", "→"], icons.ChevronRight),
    previousFrame: createStepCommand(-1, "Previous frame", ["D", "←"], icons.ChevronLeft),
    jumpForward: createStepCommand(JUMP_FRAME_COUNT, `${JUMP_FRAME_COUNT} frames forward`, ["V"], icons.ChevronsRight),
    jumpBack: createStepCommand(-JUMP_FRAME_COUNT, `${JUMP_FRAME_COUNT} frames back`, ["C"], icons.ChevronsLeft),
    nextKeyframe: { title: "Next keyframe", keys: ["R"], runCommand: ({ player }) => void player.goToKeyframe(1) },
    previousKeyframe: { title: "Previous keyframe", keys: ["E"], runCommand: ({ player }) => void player.goToKeyframe(-1) },
    firstFrame: createStepCommand(-Infinity, "First frame", ["Home"], icons.ChevronFirst),
    lastFrame: createStepCommand(Infinity, "Last frame", ["End"], icons.ChevronLast),
    play: { title: "Play or pause", keys: ["Space"], icon: icons.Play, runCommand: ({ player }) => player.togglePlayback() },
  },
  View: {
    fit: { title: "Zoom to the object, or to the frame", keys: ["Z"], icon: icons.Maximize, runCommand: ({ camera }) => camera.toggleFit() },
    zoomIn: { title: "Zoom in", keys: ["."], icon: icons.ZoomIn, isRepeatable: true, runCommand: ({ camera }) => camera.zoomBy(1.4) },
    zoomOut: { title: "Zoom out", keys: [","], icon: icons.ZoomOut, isRepeatable: true, runCommand: ({ camera }) => camera.zoomBy(1 / 1.4) },
    hide: { title: "Hide", keys: ["H"], icon: icons.EyeOff, runCommand: createFlagToggler("hiddenTrackIds") },
    solo: { title: "Show only the selected object", keys: ["Shift+H"], icon: icons.Focus, runCommand: (editor) => editor.setState({ isSolo: !editor.state.isSolo }) },
    outlineOnly: { title: "Outlines only", keys: ["U"], runCommand: () => setPreferences({ outlineOnly: !getPreferences().outlineOnly }) },
    togglePreviousFrame: { title: "Ghost of the previous frame", keys: ["P"], runCommand: () => setPreferences({ showsPreviousFrame: !getPreferences().showsPreviousFrame }) },
  },
  General: {
    undo: { title: "Undo", keys: ["Ctrl+Z"], icon: icons.Undo2, isEnabledInSheet: true, runCommand: ({ history }) => history.undo() },
    redo: { title: "Redo", keys: ["Ctrl+Shift+Z", "Ctrl+Y"], icon: icons.Redo2, isEnabledInSheet: true, runCommand: ({ history }) => history.redo() },
    save: { title: "Not needed: edits save themselves", keys: ["Ctrl+S"], isEnabledInSheet: true, runCommand: ({ outbox }) => { void outbox.flushEntries(); showNotice("Every edit is saved as you make it"); } },
    toggleFocus: { title: "Between the picture and the controls", keys: ["F6"], isEnabledInSheet: true, runCommand: toggleFocus },
    help: { title: "Keys and help", keys: ["F1"], icon: icons.CircleHelp, isEnabledInSheet: true, runCommand: (editor) => editor.setState({ dialog: "help" }) },
  },
} satisfies Record<string, Record<string, Command>>;

type CommandGroups = typeof COMMAND_GROUPS;
export type CommandName = { [Group in keyof CommandGroups]: keyof CommandGroups[Group] }[keyof CommandGroups];

export const COMMANDS = Object.assign({}, ...Object.values(COMMAND_GROUPS)) as Record<CommandName, Command>;
