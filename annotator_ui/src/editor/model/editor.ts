import { isEqual } from "es-toolkit";
import { createStore, type StoreApi } from "zustand/vanilla";
import type { Outbox } from "../../outbox/outbox";
import { formatClassName, formatTrackName } from "../../shared/annotations/names";
import { IGNORE_TRACK_ID, type Shape } from "../../shared/annotations/shapes";
import type { Schemas, Sequence, Track } from "../../shared/api/types";
import { showErrorMessage, showNotice } from "../../shared/ui/notifications";
import { EditSender } from "./edits/editSender";
import { EditTargets } from "./edits/editTargets";
import { MaskEdits } from "./edits/maskEdits";
import { TrackEdits } from "./edits/trackEdits";
import { UndoHistory } from "./edits/undoHistory";
import { Camera } from "./navigation/camera";
import { Player } from "./navigation/player";
import { CommentActions } from "./review/commentActions";
import { ReviewQueue } from "./review/reviewQueue";
import { ReviewQueueBuffer } from "./review/reviewQueueBuffer";
import { TrackTransitions } from "./review/trackTransitions";
import type { EditorCore } from "./state/editorCore";
import type { EditorState, TrackFlag } from "./state/state";
import type { Tool, ToolFactories, ToolName } from "./state/tool";
import { EditorToolContext } from "./toolContext";

/** Holds the state, the selection and the current tool of one open sequence. It does not depend on React. */
export class Editor implements EditorCore {
  readonly store: StoreApi<EditorState>;
  readonly toolContext: EditorToolContext = new EditorToolContext(this);
  readonly camera: Camera = new Camera(this);
  readonly editTargets: EditTargets = new EditTargets(this);
  readonly editSender: EditSender = new EditSender(this);
  readonly history: UndoHistory = new UndoHistory(this);
  readonly maskEdits: MaskEdits = new MaskEdits(this);
  readonly trackEdits: TrackEdits = new TrackEdits(this);
  readonly queueBuffer: ReviewQueueBuffer = new ReviewQueueBuffer(this);
  readonly reviewQueue: ReviewQueue = new ReviewQueue(this);
  readonly transitions: TrackTransitions = new TrackTransitions(this);
  readonly comments: CommentActions = new CommentActions(this);
  readonly player: Player;
  tool: Tool;
  /** Requests a repaint for changes that are not part of `state`. The renderer assigns it. */
  requestRedraw = () => {};

  constructor(
    readonly sequence: Sequence,
    readonly outbox: Outbox,
    private readonly toolFactories: ToolFactories,
    initialLocation: { frame: number; trackId: number | null },
  ) {
    const tracks = indexTracksById(sequence.tracks);
    const selectedTrackId =
      initialLocation.trackId !== null && tracks.has(initialLocation.trackId)
        ? initialLocation.trackId
        : null;
    this.store = createStore<EditorState>(() => ({
      frame: initialLocation.frame,
      displayedFrame: null,
      frameError: null,
      isPlaying: false,
      viewport: { zoom: 1, x: 0, y: 0 },
      project: sequence.project,
      activeUsers: [],
      tracks,
      selectedTrackId,
      newClassId:
        (tracks.get(selectedTrackId ?? NaN) ?? sequence.tracks.at(0))?.class_id ??
        sequence.project.classes[0].id,
      hiddenTrackIds: new Set(),
      lockedTrackIds: new Set(),
      isSolo: false,
      tool: "select",
      isToolBusy: false,
      pairingMode: null,
      unconfirmedMerge: null,
      undoLabel: null,
      redoLabel: null,
      queueItem: null,
      isQueueEmpty: false,
      commentAnchor: null,
      jobs: [],
      isSheetOpen: false,
      dialog: null,
    }));
    this.tool = toolFactories.select(this.toolContext);
    this.player = new Player(this);
  }

  get state(): EditorState {
    return this.store.getState();
  }

  setState(partialState: Partial<EditorState>): void {
    this.store.setState(partialState);
  }

  /** Returns the current frame's shapes, or an empty array while the frame is loading. */
  get shapes(): readonly Shape[] {
    const { displayedFrame, frame } = this.state;
    return displayedFrame?.frame === frame ? displayedFrame.shapes : [];
  }

  get isFrameLoaded(): boolean {
    return this.state.displayedFrame?.frame === this.state.frame;
  }

  get isArchived(): boolean {
    return this.sequence.archived || this.state.project.archived;
  }

  get selectedShape(): Shape | undefined {
    return this.shapes.find(({ trackId }) => trackId === this.state.selectedTrackId);
  }

  getTrackName(trackId: number): string {
    if (trackId === IGNORE_TRACK_ID) return "ignore region";
    const track = this.state.tracks.get(trackId);
    if (!track) return trackId < 0 ? "new object" : "object";
    return formatTrackName(this.state.project, track);
  }

  /** Replaces the exported track id in the server's `reason` with the track name that the editor displays. */
  formatReason(reason: string): string {
    return reason.replace(/track (\d+)/, (matchedText, id: string) => {
      const track = [...this.state.tracks.values()].find(({ exported_id }) => exported_id === Number(id));
      return track ? this.getTrackName(track.id) : matchedText;
    });
  }

  /** Returns the class id of `trackId`, taking into account edits that are still in the outbox. */
  getClassId(trackId: number): number | undefined {
    const creationEntry = this.outbox.pendingEntries.find(({ newTrack }) => newTrack?.id === trackId);
    const operations = this.outbox.pendingEntries.flatMap((entry) => entry.operations);
    const classChange = operations.findLast(
      (operation) => operation.type === "set_class" && operation.track_id === trackId,
    );
    if (classChange?.type === "set_class") return classChange.class_id;
    return creationEntry?.newTrack?.classId ?? this.state.tracks.get(trackId)?.class_id;
  }

  getClassName(classId: number): string {
    return formatClassName(this.state.project, classId);
  }

  isVisible(trackId: number): boolean {
    const { isSolo, selectedTrackId, hiddenTrackIds } = this.state;
    return (
      !hiddenTrackIds.has(trackId) && (!isSolo || selectedTrackId === null || trackId === selectedTrackId)
    );
  }

  toggleTrackFlag(flag: TrackFlag, trackId: number): void {
    this.finishGesture();
    const trackIds = new Set(this.state[flag]);
    if (!trackIds.delete(trackId)) trackIds.add(trackId);
    this.setState({ [flag]: trackIds });
  }

  selectTrack(trackId: number | null): void {
    const { selectedTrackId, pairingMode, tracks, newClassId } = this.state;
    if (trackId === selectedTrackId) return;
    if (pairingMode) {
      if (trackId) this.trackEdits.pairWithTrack(trackId);
      return;
    }
    this.finishGesture();
    this.setState({
      selectedTrackId: trackId,
      newClassId: tracks.get(trackId ?? NaN)?.class_id ?? newClassId,
    });
    this.camera.keepSelectionInView();
  }

  /**
   * Selects the next visible track in the current frame or, while the contact sheet is open, in the sequence.
   */
  selectNextTrack(direction: 1 | -1): void {
    const { tracks, hiddenTrackIds, selectedTrackId, isSheetOpen } = this.state;
    const frameTrackIds = new Set(this.shapes.map(({ trackId }) => trackId));
    const trackIds = [...tracks.keys()].filter(
      (id) => isSheetOpen || (frameTrackIds.has(id) && !hiddenTrackIds.has(id)),
    );
    const index = trackIds.indexOf(selectedTrackId ?? NaN);
    const nextTrackId =
      index < 0 && direction < 0 ? trackIds.at(-1) : trackIds.at((index + direction) % trackIds.length);
    if (nextTrackId !== undefined && !this.state.pairingMode) this.selectTrack(nextTrackId);
  }

  setTracks(trackList: readonly Track[]): void {
    const tracks = indexTracksById(trackList);
    const { selectedTrackId } = this.state;
    const isSelectionRemoved =
      this.state.tracks.has(selectedTrackId ?? NaN) && !tracks.has(selectedTrackId ?? NaN);
    const [previousState, currentState] = [this.state.tracks, tracks].map(
      (trackMap) => trackMap.get(selectedTrackId ?? NaN)?.state,
    );
    if (previousState === "approved" && currentState === "in_review")
      showNotice(`This change puts the approved ${this.getTrackName(selectedTrackId!)} back in review`);
    this.setState({
      tracks,
      ...(isSelectionRemoved && !this.tool.isBusy && { selectedTrackId: null, pairingMode: null }),
    });
  }

  setProject(project: Schemas["ProjectView"]): void {
    if (isEqual(project, this.state.project)) return;
    const { newClassId, selectedTrackId, isToolBusy } = this.state;
    const isClassRemoved = !project.classes.some(({ id }) => id === newClassId);
    const [fallbackClass] = project.classes;
    if (isClassRemoved && isToolBusy && selectedTrackId === null)
      showErrorMessage(
        `The object that you are drawing gets the class ${fallbackClass.name}`,
        `A lead has removed the class ${this.getClassName(newClassId)}`,
      );
    this.setState({ project, ...(isClassRemoved && { newClassId: fallbackClass.id }) });
  }

  selectTool(tool: ToolName): void {
    this.finishGesture();
    this.tool = this.toolFactories[tool](this.toolContext);
    this.setState({ tool, commentAnchor: null, pairingMode: null, isPlaying: false, isSheetOpen: false });
  }

  /** Calls `applyAction` with the current tool, then updates `isToolBusy` and requests a repaint. */
  updateTool(applyAction: (tool: Tool) => void): void {
    applyAction(this.tool);
    if (this.tool.isBusy !== this.state.isToolBusy)
      this.setState({ isToolBusy: this.tool.isBusy, isPlaying: false });
    this.requestRedraw();
  }

  /** Saves the current gesture. Every way of ending a gesture except the Esc key calls this. */
  finishGesture(): void {
    this.updateTool((tool) => tool.finishGesture());
  }

  /**
   * Cancels the gesture if there is one. Otherwise it closes the track pairing or the contact sheet, resets
   * the tool or clears the selection, whichever applies first.
   */
  handleEscape(): void {
    const { pairingMode, isSheetOpen, tool } = this.state;
    if (this.tool.isBusy) this.updateTool((tool) => tool.cancelGesture());
    else if (pairingMode || isSheetOpen) this.setState({ pairingMode: null, isSheetOpen: false });
    else if (tool !== "select") this.selectTool("select");
    else this.setState({ selectedTrackId: null, queueItem: null });
  }
}

const indexTracksById = (tracks: readonly Track[]) => new Map(tracks.map((track) => [track.id, track]));
