import { getShapeState, IGNORE_TRACK_ID, isUnreviewed } from "../../../shared/annotations/shapes";
import type { QueueItem } from "../../../shared/api/types";
import { formatCount } from "../../../shared/ui/format";
import { showError, showNotice } from "../../../shared/ui/notifications";
import type { EditTargets } from "../edits/editTargets";
import type { MaskEdits } from "../edits/maskEdits";
import type { Camera } from "../navigation/camera";
import type { Player } from "../navigation/player";
import type { EditorCore } from "../state/editorCore";
import type { ReviewQueueBuffer } from "./reviewQueueBuffer";

interface ReviewQueueHost extends Pick<
  EditorCore,
  | "outbox"
  | "state"
  | "setState"
  | "tool"
  | "shapes"
  | "selectedShape"
  | "isFrameLoaded"
  | "isVisible"
  | "selectTool"
  | "finishGesture"
> {
  readonly camera: Pick<Camera, "fitFrame" | "fitObject">;
  readonly player: Pick<Player, "goToFrame" | "loadFrames">;
  readonly editTargets: Pick<EditTargets, "canEdit">;
  readonly maskEdits: Pick<MaskEdits, "acceptMasks">;
  readonly queueBuffer: Pick<ReviewQueueBuffer, "upcomingItems" | "claimItems" | "skipItem" | "resetSkipped">;
}

/** Steps through the shared review queue, in order of decreasing uncertainty. */
export class ReviewQueue {
  private visitedItems: QueueItem[] = [];
  private isFetching = false;

  constructor(private readonly editor: ReviewQueueHost) {}

  /** Returns true while the selected track and the current frame are those of the open queue item. */
  get isItemSelected(): boolean {
    const { queueItem, frame, selectedTrackId } = this.editor.state;
    return queueItem?.frame === frame && queueItem.track_id === selectedTrackId;
  }

  async openNextItem(): Promise<void> {
    const { editor } = this;
    if (this.isFetching) return;
    editor.finishGesture();
    const item = editor.queueBuffer.upcomingItems.at(0) ?? (await this.fetchNextItem());
    if (!item) return;
    if (editor.state.queueItem)
      this.visitedItems = [...this.visitedItems.slice(-200), editor.state.queueItem];
    this.openItem(item);
    // Claim the next items and prefetch their frames while the user reviews this one.
    if (editor.queueBuffer.upcomingItems.length < 2)
      editor.queueBuffer.claimItems().then(
        () => editor.isFrameLoaded && editor.player.loadFrames(),
        () => {},
      );
  }

  openPreviousItem(): void {
    const item = this.isItemSelected ? this.visitedItems.pop() : this.editor.state.queueItem;
    if (item) this.openItem(item);
  }

  /**
   * Accepts the selected mask. If it is the open queue item, the next item then opens, also after a
   * correction.
   */
  acceptSelectedMask(): void {
    const { editor } = this;
    if (!editor.isFrameLoaded || this.isFetching) return;
    const shape = editor.selectedShape;
    if (editor.tool.isBusy) {
      // The gesture replaces the mask. Its segmentation may still be pending, so the previous mask is not
      // approved.
      editor.finishGesture();
    } else if (shape && shape.trackId !== IGNORE_TRACK_ID) {
      if (getShapeState(shape) === "box") return showNotice("This box has no mask yet");
      const displayedShape = { ...shape, mask: editor.tool.getPreview().draftMask ?? shape.mask };
      if (isUnreviewed(shape) && !editor.editTargets.canEdit()) return;
      editor.maskEdits.acceptMasks([{ frame: editor.state.frame, shape: displayedShape }]);
    } else if (!this.isItemSelected) {
      return showNotice("Select an object, or press Q for the next one in the queue");
    }
    if (this.isItemSelected) void this.openNextItem();
  }

  acceptFrame(): void {
    const { editor } = this;
    editor.finishGesture();
    const { frame, lockedTrackIds } = editor.state;
    const editableShapes = editor.shapes.filter(
      ({ trackId }) => editor.isVisible(trackId) && !lockedTrackIds.has(trackId),
    );
    editor.camera.fitFrame();
    showNotice(
      `Accepted ${formatCount(editor.maskEdits.acceptMasks(editableShapes.map((shape) => ({ frame, shape }))), "mask")} in this frame`,
    );
  }

  openItem(item: QueueItem): void {
    const { editor } = this;
    editor.finishGesture();
    // Vertex handles would obscure the next mask, and an open outline is not updated when its mask is
    // regenerated.
    if (editor.state.tool === "outline") editor.selectTool("select");
    editor.queueBuffer.skipItem(item.track_id, item.frame);
    const hiddenTrackIds = new Set([...editor.state.hiddenTrackIds].filter((id) => id !== item.track_id));
    editor.setState({
      queueItem: item,
      isQueueEmpty: false,
      selectedTrackId: item.track_id,
      hiddenTrackIds,
      pairingMode: null,
      isPlaying: false,
      isSheetOpen: false,
    });
    editor.player.goToFrame(item.frame);
    editor.camera.fitObject();
  }

  private async fetchNextItem(): Promise<QueueItem | undefined> {
    const { editor } = this;
    if (editor.outbox.store.getState().lastError)
      return void showNotice("The queue goes on when the server is back");
    this.isFetching = true;
    try {
      return await this.claimNextItem();
    } catch (error) {
      showError(error as Error);
    } finally {
      this.isFetching = false;
    }
  }

  private async claimNextItem(): Promise<QueueItem | undefined> {
    const { editor } = this;
    const { queueBuffer } = editor;
    await queueBuffer.claimItems();
    if (queueBuffer.upcomingItems.length > 0) return queueBuffer.upcomingItems[0];
    await editor.outbox.waitUntilDrained();
    const hasSkippedItems = queueBuffer.resetSkipped();
    const claimedByOthersCount = await queueBuffer.claimItems();
    if (queueBuffer.upcomingItems.length > 0) {
      if (hasSkippedItems) showNotice("Back to the masks that you skipped");
      return queueBuffer.upcomingItems[0];
    }
    showNotice(
      claimedByOthersCount > 0
        ? `Nothing is left for you here: other people have ${formatCount(claimedByOthersCount, "mask")}`
        : "The queue is empty",
    );
    editor.setState({ queueItem: null, isQueueEmpty: true });
    editor.camera.fitFrame();
  }
}
