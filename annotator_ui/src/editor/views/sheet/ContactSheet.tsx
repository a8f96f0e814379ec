import { Button, Checkbox, Pagination, SegmentedControl, Text } from "@mantine/core";
import { useElementSize, useWindowEvent } from "@mantine/hooks";
import { ChevronDown, ChevronUp, LayoutGrid } from "lucide-react";
import { Activity, useEffect, useMemo } from "react";
import { isUnreviewed } from "../../../shared/annotations/shapes";
import { TrackStateBadge } from "../../../shared/components/TrackStateBadge";
import { clampValue } from "../../../shared/masks/rect";
import { formatCssColor, getTrackColor } from "../../../shared/rendering/colors";
import { formatCount } from "../../../shared/ui/format";
import { KeyLabel } from "../../../shared/ui/KeyLabel";
import { showNotice } from "../../../shared/ui/notifications";
import { EmptyState, QueryPlaceholder } from "../../../shared/ui/placeholders";
import { createTarget } from "../../model/edits/editTargets";
import type { ViewedMasks } from "../../model/review/viewedMasks";
import { findNextTrack, getWorklist } from "../../model/review/worklist";
import { type Preferences, setPreferences, usePreferences } from "../../model/state/preferences";
import { CommandButton, CommandIcon } from "../common/CommandButton";
import { useEditor, useEditorState, useTrack, useTrackName } from "../common/context";
import { useComments, useReviewCounts, useWorklist } from "../common/reviewHooks";
import { getShortcutName } from "../common/useShortcuts";
import { TrackReviewButtons } from "../workflow/TrackReview";
import { getFramesBetween, interpolateGaps } from "./gaps";
import { computeGridLayout, GRID_GAP } from "./layout";
import styles from "./sheet.module.css";
import { SheetCell } from "./SheetCell";
import { SheetComments } from "./SheetComments";
import { useNextPage, usePagePrefetch } from "./useNextPage";
import { useSheetPage } from "./useSheetPage";
import { type SheetCellData, useViewedCells } from "./useViewedCells";

export function ContactSheet() {
  const trackId = useEditorState(({ selectedTrackId }) => selectedTrackId ?? 0);
  const isOpen = useEditorState(({ isSheetOpen }) => isSheetOpen);
  const layoutKey = usePreferences(({ sheetOrder, sheetSize }) => `${sheetOrder} ${sheetSize}`);
  // eslint-disable-next-line react-hooks/exhaustive-deps -- The viewed masks are reset for each track.
  const viewedMasks = useMemo<ViewedMasks>(() => new Map(), [trackId]);
  // `Activity` preserves the page and the checked cells while the user edits one of the masks.
  return (
    <Activity mode={isOpen ? "visible" : "hidden"}>
      <section className={styles.sheet} aria-label="Contact sheet">
        <SheetHeader trackId={trackId} />
        {trackId === 0 ? (
          <div className={styles.page}>
            <EmptyState
              icon={LayoutGrid}
              title="No track to show"
              text="Select a track, or close the sheet and add an object."
            />
          </div>
        ) : (
          <SheetPages key={`${trackId} ${layoutKey}`} trackId={trackId} viewedMasks={viewedMasks} />
        )}
      </section>
    </Activity>
  );
}

function SheetHeader({ trackId }: { trackId: number }) {
  const { sheetOrder, sheetSize } = usePreferences();
  const state = useTrack(trackId)?.state;
  const counts = useReviewCounts();
  const { tracksToReview } = useWorklist();
  return (
    <div className={styles.toolbar}>
      <span className="swatch" style={{ background: formatCssColor(getTrackColor(trackId)) }} />
      <Text component="h2" size="sm" fw={650} truncate>
        {useTrackName(trackId || null)}
      </Text>
      {state && <TrackStateBadge state={state} />}
      <CommandIcon name="previousObject" title="Track above" icon={ChevronUp} />
      <CommandIcon name="nextObject" title="Track below" icon={ChevronDown} />
      <Text size="xs" c="dimmed" ml="auto">
        {state === "in_review"
          ? `${formatCount(tracksToReview.length, "track")} of this sequence in review`
          : counts && `${counts.unreviewed.toLocaleString("en")} left to review in this sequence`}
      </Text>
      <SegmentedControl<Preferences["sheetOrder"]>
        size="xs"
        aria-label="Order"
        data={[
          { value: "time", label: "By time" },
          { value: "doubt", label: "By doubt" },
        ]}
        value={sheetOrder}
        onChange={(order) => setPreferences({ sheetOrder: order })}
      />
      <SegmentedControl
        size="xs"
        aria-label="Masks on a page"
        data={["20", "50", "100"]}
        value={String(sheetSize)}
        onChange={(pageSize) => setPreferences({ sheetSize: Number(pageSize) })}
      />
      <CommandButton name="cancel">Close</CommandButton>
    </div>
  );
}

/**
 * Displays the track's pages. `viewedMasks` collects the displayed masks, which an approval is checked
 * against.
 */
function SheetPages({ trackId, viewedMasks }: { trackId: number; viewedMasks: ViewedMasks }) {
  const editor = useEditor();
  const { transitions } = editor;
  const state = useTrack(trackId)?.state;
  const {
    query,
    cells,
    page,
    pageCount,
    setPage,
    goToPageOfFrame,
    isChecked,
    setAllChecked,
    toggleCell,
    ...sheetPage
  } = useSheetPage(trackId);
  const { isViewed, markViewed } = useViewedCells();
  const comments = useComments().filter(({ track_id }) => track_id === trackId);
  const { ref, ...gridArea } = useElementSize();
  useEffect(() => {
    for (const cell of cells?.filter(isViewed) ?? [])
      viewedMasks.set(cell.frame, {
        mask: cell.shape.mask,
        isUnchecked: isUnreviewed(cell.shape) && !isChecked(cell),
      });
  });
  const checkedCells = cells?.filter(isChecked) ?? [];
  const unreviewedCells = cells?.filter(({ shape }) => isUnreviewed(shape)) ?? [];
  const changedCount = cells?.filter(({ shape }) => shape.previousMask).length ?? 0;
  const acceptableCells = checkedCells.filter(isViewed);
  const { sheetOrder, sheetSize } = usePreferences();
  const nextPage = useNextPage({ trackId, page }, sheetPage.frames);
  const nextRequest =
    nextPage?.trackId === trackId
      ? sheetPage.getPageRequest(nextPage.page)
      : { order: sheetOrder, offset: 0, limit: sheetSize };
  usePagePrefetch(cells && nextPage?.trackId, nextRequest, gridArea);

  const { frames } = editor.sequence;
  const isOrderedByTime = sheetOrder === "time";
  const gapBoxes = interpolateGaps(
    frames,
    (isOrderedByTime && cells?.map(({ frame, shape }) => ({ frame, box: shape.box! }))) || [],
  );

  const fillGaps = () => editor.trackEdits.addBoxes(gapBoxes);
  const acceptCells = (selectedCells: readonly SheetCellData[]) => {
    if (!selectedCells.every(isViewed))
      showNotice("Masks that have only just appeared are not accepted. Look at them first");
    if (editor.editTargets.canEdit()) editor.maskEdits.acceptMasks(selectedCells.filter(isViewed));
  };
  const acceptOrAdvance = () => {
    if (!cells) return;
    if (checkedCells.length > 0) acceptCells(checkedCells);
    else if (!nextPage) editor.setState({ isSheetOpen: false });
    else if (nextPage.trackId === trackId) setPage(nextPage.page);
    else editor.selectTrack(nextPage.trackId);
  };
  const advanceLabel = !nextPage ? "Done" : nextPage.trackId === trackId ? "Next page" : "Next track";
  const findTargetCell = () => {
    const targetElement = [":hover", ":focus"]
      .map((state) => document.querySelector<HTMLElement>(`button[data-frame]${state}`))
      .find(Boolean);
    return cells?.find(({ frame }) => String(frame) === targetElement?.dataset.frame);
  };
  const clearTargetCell = () => {
    const cell = findTargetCell();
    if (cell) editor.maskEdits.markNothingVisible(createTarget(cell.frame, trackId, cell.shape));
  };
  const splitAtTargetCell = () => {
    const cell = findTargetCell();
    if (cell) editor.trackEdits.splitTrack(cell.frame);
    else showNotice("Point at the first mask of the other object");
  };
  const deleteTrack = () => {
    // A repeated key press must not delete the next track before any of its masks has been viewed.
    if (viewedMasks.size === 0) return showNotice("Look at the track first");
    const nextTrack = findNextTrack(editor, getWorklist(editor).unfinishedTracks, trackId);
    editor.trackEdits.deleteTrack();
    if (editor.state.selectedTrackId === null)
      editor.setState(nextTrack ? { selectedTrackId: nextTrack.id } : { isSheetOpen: false });
  };
  const approveTrack = () => transitions.canReview && transitions.approveTrack(viewedMasks, goToPageOfFrame);
  const getCommentFrame = () =>
    (findTargetCell() ?? unreviewedCells.find((cell) => !isChecked(cell)) ?? cells?.at(0))?.frame;
  const createPageStepper = (offset: number) => () =>
    setPage(clampValue(page + offset, 0, Math.max(pageCount - 1, 0)));
  const keyHandlers: Record<string, (() => void) | undefined> = {
    A: acceptOrAdvance,
    X: clearTargetCell,
    "Alt+M": splitAtTargetCell,
    T: fillGaps,
    Del: deleteTrack,
    "Shift+A": () => acceptCells(unreviewedCells),
    "Shift+C": () => editor.comments.startComment(getCommentFrame()),
    "Ctrl+Enter": approveTrack,
    F: createPageStepper(1),
    "→": createPageStepper(1),
    D: createPageStepper(-1),
    "←": createPageStepper(-1),
  };
  useWindowEvent("keydown", (event) => !event.repeat && keyHandlers[getShortcutName(event) ?? ""]?.());

  const openInEditor = (frame: number) => {
    editor.setState({ isSheetOpen: false });
    editor.player.goToFrame(frame);
    editor.camera.fitObject();
  };
  const { columns, ...cellSize } = computeGridLayout(cells?.map(({ shape }) => shape) ?? [], gridArea);
  return (
    <>
      <SheetComments comments={comments} onSelect={goToPageOfFrame} />
      <div className={styles.page} ref={ref}>
        {!cells ? (
          <QueryPlaceholder query={query} subject="the track" />
        ) : (
          <div
            className={styles.grid}
            style={{ gap: GRID_GAP, gridTemplateColumns: `repeat(${columns}, ${cellSize.width}px)` }}
          >
            {gridArea.width > 0 &&
              cells.map((cell, index) => (
                <SheetCell
                  key={cell.frame}
                  {...cell}
                  size={cellSize}
                  gapFrameCount={
                    isOrderedByTime && index > 0
                      ? getFramesBetween(frames, cells[index - 1].frame, cell.frame).length
                      : 0
                  }
                  isChecked={isChecked(cell)}
                  comments={comments.filter(({ frame }) => frame === cell.frame)}
                  isViewed={isViewed(cell)}
                  onViewed={markViewed}
                  onToggle={(isRange) => toggleCell(index, isRange)}
                  onOpen={() => openInEditor(cell.frame)}
                />
              ))}
          </div>
        )}
      </div>
      <div className={styles.toolbar}>
        <Checkbox
          size="xs"
          label="All"
          disabled={unreviewedCells.length === 0}
          checked={unreviewedCells.length > 0 && checkedCells.length === unreviewedCells.length}
          indeterminate={checkedCells.length > 0 && checkedCells.length < unreviewedCells.length}
          onChange={() => setAllChecked(checkedCells.length < unreviewedCells.length)}
        />
        <Text size="xs" c="dimmed" flex={1} truncate>
          {cells &&
            (unreviewedCells.length > 0
              ? "Tick the right ones. Double-click fixes one, X empties it, Alt+M splits the track there. Del deletes the track."
              : transitions.canReview && state === "in_review"
                ? "If one is wrong, point at it and press Shift+C to say why."
                : "All the masks on this page are reviewed.")}
          {changedCount > 0 && ` ${changedCount} changed: point at one to see how.`}
        </Text>
        {pageCount > 1 && (
          <Pagination
            size="sm"
            total={pageCount}
            value={page + 1}
            onChange={(pageNumber) => setPage(pageNumber - 1)}
            withControls={false}
          />
        )}
        {gapBoxes.length > 0 && (
          <Button
            variant="default"
            flex="none"
            rightSection={<KeyLabel isDecorative>T</KeyLabel>}
            onClick={fillGaps}
          >
            Fill {formatCount(gapBoxes.length, "missing frame")}
          </Button>
        )}
        <TrackReviewButtons
          trackId={trackId}
          canApprove={!!cells?.every(isViewed)}
          onApprove={approveTrack}
          onSendBack={() => transitions.sendTrackBack(getCommentFrame())}
        />
        <Button
          miw={190} // The label varies, and must not shift the adjacent buttons under the pointer.
          variant={checkedCells.length > 0 ? "filled" : "default"}
          rightSection={<KeyLabel isDecorative>A</KeyLabel>}
          disabled={!cells || (checkedCells.length > 0 && acceptableCells.length === 0)}
          onClick={acceptOrAdvance}
        >
          {checkedCells.length === 0
            ? advanceLabel
            : acceptableCells.length > 0
              ? `Accept ${formatCount(acceptableCells.length, "mask")}`
              : "Accept"}
        </Button>
      </div>
    </>
  );
}
