"""Builds training and validation clips from a project's manual and approved masks."""

from collections.abc import Collection, Iterator, Mapping
from itertools import groupby, pairwise

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop.errors import InputError
from maskloop.formats.writers.ignore_regions import DUPLICATE_IOU_THRESHOLD
from maskloop.masks.mask import Mask, compute_union
from maskloop_models.prelabeling.labeled_clips import GroundTruthMask, LabeledClip
from maskloop_models.tracking.preprocessing import group_by_frame
from maskloop_models.trackrcnn.config import WINDOW_FRAME_COUNT
from maskloop_server.annotations.coverage import list_labeled_frames
from maskloop_server.annotations.sequences import list_active_sequences
from maskloop_server.annotations.visibility import compute_visible_masks
from maskloop_server.context import AppContext
from maskloop_server.db.models.masks import Shape, is_protected
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Frame, Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.linking.service import is_untracked
from maskloop_workers.loaders.detections import load_detections
from maskloop_workers.loaders.engine_inputs import load_frame_source

# Up to this many labeled frames without boxes, between frames with accepted masks, count as empty.
_MAX_EMPTY_GAP = 50


def load_labeled_clips(
    app_context: AppContext, session: Session, project: Project, complete_sequences: Collection[str] = ()
) -> dict[str, LabeledClip]:
    """Return a clip by name for each sequence with accepted masks.

    In `complete_sequences`, a labeled frame without boxes counts as empty.
    """
    sequences = list_active_sequences(session, project.id)
    clips = {
        sequence.name: _load_clip(app_context, session, project, sequence, sequence.name in complete_sequences)
        for sequence in sequences
    }
    return {name: clip for name, clip in clips.items() if any(clip.masks.values())}


def select_validation_split(
    clips: Mapping[str, LabeledClip], validation_sequences: Collection[str], fraction: float
) -> dict[str, int]:
    """Return the first held-out frame by sequence name.

    All of `validation_sequences` is held out or, if none of them has a clip, the last `fraction` of every clip.
    """
    if held_out_from := {name: 0 for name in validation_sequences if name in clips}:
        return held_out_from
    frames_by_sequence = {name: [frame for frame in clip.frames if frame in clip.masks] for name, clip in clips.items()}
    return {
        name: frames[-held_out_count]
        for name, frames in frames_by_sequence.items()
        if (held_out_count := round(fraction * len(frames)))
    }


def split_clips(
    clips: Mapping[str, LabeledClip], held_out_from: Mapping[str, int]
) -> tuple[list[LabeledClip], list[LabeledClip]]:
    """Split `clips` at the frames in `held_out_from`, and return the disjoint training and validation clips."""
    training_clips, validation_clips = list[LabeledClip](), list[LabeledClip]()
    for name, clip in clips.items():
        split_index = (
            sum(frame < held_out_from[name] for frame in clip.frames) if name in held_out_from else len(clip.frames)
        )
        training_clips += _iterate_labeled_runs(clip.select_frames(clip.frames[:split_index]))
        validation_clips += _iterate_labeled_runs(clip.select_frames(clip.frames[split_index:]))
    for subset, purpose in ((training_clips, "train on"), (validation_clips, "score by")):
        if not any(any(clip.masks.values()) for clip in subset):
            raise InputError(f"No manual or approved masks are left to {purpose}. Hold out other frames.")
    return training_clips, validation_clips


def _iterate_labeled_runs(clip: LabeledClip) -> Iterator[LabeledClip]:
    """Yield the runs of `clip` that lie within half a window of a labeled frame."""
    offsets = range(-WINDOW_FRAME_COUNT // 2, WINDOW_FRAME_COUNT // 2 + 1)
    context_indexes = {
        frame_index + offset
        for frame_index, frame in enumerate(clip.frames)
        if frame in clip.masks
        for offset in offsets
    }
    for is_in_context, frame_indexes in groupby(range(len(clip.frames)), context_indexes.__contains__):
        if is_in_context:
            yield clip.select_frames([clip.frames[frame_index] for frame_index in frame_indexes])


def _load_clip(
    app_context: AppContext, session: Session, project: Project, sequence: Sequence, is_complete: bool
) -> LabeledClip:
    """Load the clip of `sequence`.

    A box without an accepted mask becomes an ignore region, because it probably holds an object.
    """
    class_names = {object_class.id: object_class.name for object_class in project.classes}
    class_id_by_track = dict(session.execute(select(Track.id, Track.class_id).filter_by(sequence_id=sequence.id)).all())
    frame_query = select(Frame.number, Frame.ignore_rle).filter_by(sequence_id=sequence.id).order_by(Frame.number)
    ignore_rles = dict(session.execute(frame_query).all())
    accepted_frame_query = select(Shape.frame).where(
        Shape.sequence_id == sequence.id, is_protected(Shape.origin, Shape.approved)
    )
    shape_query = (
        select(Shape)
        .where(Shape.sequence_id == sequence.id, Shape.frame.in_(accepted_frame_query))
        .order_by(Shape.frame)
    )
    labeled_frames = set(list_labeled_frames(session, sequence))
    detections = group_by_frame(load_detections(session, sequence.id, is_untracked()).detections, list(ignore_rles))
    masks: dict[int, list[GroundTruthMask]] = {}
    ignore_regions = {frame: sequence.decode_mask(rle) for frame, rle in ignore_rles.items() if rle}
    for frame, shape_group in groupby(
        session.scalars(shape_query.execution_options(yield_per=1000)), lambda shape: shape.frame
    ):
        if frame not in labeled_frames:
            continue
        frame_shapes = list(shape_group)
        visible_masks, _ = compute_visible_masks(sequence, [shape for shape in frame_shapes if shape.protected])
        masks[frame] = [
            GroundTruthMask(track_id, class_names[class_id_by_track[track_id]], mask)
            for track_id, mask in visible_masks.items()
            if mask.area
        ]
        boxes = [shape.box for shape in frame_shapes if not shape.protected] + [
            detection.box
            for detection in detections[frame]
            if all(detection.box.iou(shape.box) < DUPLICATE_IOU_THRESHOLD for shape in frame_shapes)
        ]
        unlabeled_regions = [Mask.from_box(box, sequence.height, sequence.width) for box in boxes]
        if unlabeled_regions := unlabeled_regions + ([ignore_regions[frame]] if frame in ignore_regions else []):
            region = compute_union(unlabeled_regions)
            ignore_regions[frame] = region - compute_union(list(visible_masks.values())) if visible_masks else region
    frames_with_boxes = set(session.scalars(select(Shape.frame).filter_by(sequence_id=sequence.id).distinct()))
    empty_frames = {frame for frame in labeled_frames - frames_with_boxes if not detections[frame]}
    frame_numbers = list(ignore_rles)
    frame_indexes = [frame_index for frame_index, frame in enumerate(frame_numbers) if frame in masks]
    for before, after in pairwise(frame_indexes):
        gap_frames = frame_numbers[before + 1 : after]
        if len(gap_frames) <= _MAX_EMPTY_GAP and empty_frames.issuperset(gap_frames):
            masks |= {frame: [] for frame in gap_frames}
    if is_complete:
        masks |= {frame: [] for frame in empty_frames}
    return LabeledClip(
        load_frame_source(app_context, session, sequence), frame_numbers, dict(sorted(masks.items())), ignore_regions
    )
