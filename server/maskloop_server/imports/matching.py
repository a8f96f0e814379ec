"""The matching of a label file's tracks to a sequence's stored tracks."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from maskloop_server.imports.existing_tracks import (
    ExistingTrack,
    ExistingTrackIndex,
    GeometryKey,
    TrackKey,
    build_box_key,
    build_mask_key,
)
from maskloop_server.imports.plan import PlannedShape

_SAME_OBJECT_IOU = 0.5


@dataclass
class FileTrack:
    key: TrackKey
    shapes: dict[int, PlannedShape]  # The keys are frame numbers.

    @cached_property
    def geometry_keys(self) -> list[GeometryKey]:
        """One key for each shape: that of its mask if the mask is not empty, and otherwise that of its box."""
        return [
            build_mask_key(frame, shape.mask.rle)
            if shape.mask and not shape.mask.is_empty
            else build_box_key(frame, shape.bounds)
            for frame, shape in self.shapes.items()
        ]


def match_tracks(file_tracks: list[FileTrack], existing_tracks: ExistingTrackIndex) -> dict[TrackKey, ExistingTrack]:
    """Return the stored track of each file track that has one. No stored track is matched twice.

    Identical geometry decides first, so a track is recognised after a person or another class mapping has changed its
    class or number. Otherwise the class and number decide.
    """
    tracks_by_key = defaultdict(list)
    for track in existing_tracks.by_id.values():
        for key in track.keys:
            tracks_by_key[key].append(track)
    candidates: list[tuple[tuple[bool, int, bool], TrackKey, ExistingTrack]] = []
    for file_track in file_tracks if existing_tracks.by_id else ():
        key = file_track.key
        votes = Counter(
            track_id
            for geometry in file_track.geometry_keys
            for track_id in existing_tracks.ids_by_geometry.get(geometry, ())
        )
        for track in map(
            existing_tracks.by_id.__getitem__, votes.keys() | {track.row.id for track in tracks_by_key[key]}
        ):
            vote_count = votes[track.row.id]
            if _is_same_object(file_track, track, vote_count):
                has_key = not track.row.removed and (track.row.class_id, track.row.number) == key
                rank = key in track.keys and vote_count > 0, vote_count, has_key
                candidates.append((rank, key, track))
    matches: dict[TrackKey, ExistingTrack] = {}
    matched_ids = set()
    for _, key, track in sorted(candidates, key=lambda candidate: (candidate[0], candidate[2].row.id), reverse=True):
        if key not in matches and track.row.id not in matched_ids:
            matches[key] = track
            matched_ids.add(track.row.id)
    return matches


def _is_same_object(file_track: FileTrack, track: ExistingTrack, vote_count: int) -> bool:
    """Return whether both tracks are one object. `vote_count` counts the file's shapes that `track` has or had."""
    if file_track.key in track.keys:
        # The number of a deleted track can be reused for another object.
        return not track.row.removed or vote_count > 0 or _overlaps_removed_shapes(file_track, track)
    if vote_count and any(key.number == file_track.key.number for key in track.keys):
        return True
    # Two objects can have the same box in one frame.
    is_distinctive = vote_count > 1 or any(shape.mask for shape in file_track.shapes.values())
    return is_distinctive and 2 * vote_count > len(file_track.shapes)


def _overlaps_removed_shapes(file_track: FileTrack, track: ExistingTrack) -> bool:
    shared_frames = file_track.shapes.keys() & track.removed_boxes.keys()
    return any(
        file_track.shapes[frame].bounds.iou(track.removed_boxes[frame]) >= _SAME_OBJECT_IOU for frame in shared_frames
    )
