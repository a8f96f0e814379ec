"""The output directory of an export, and the record of what its format cannot store."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from maskloop.boxes import Box
from maskloop.config.export_formats import IgnoredFramePolicy
from maskloop.errors import InputError
from maskloop.formats.manifest import serialize_sequence
from maskloop.formats.originals import ORIGINALS_INDEX_NAME
from maskloop.formats.writers.ignore_regions import (
    convert_to_ignore_regions,
    drop_frames_with_ignore_regions,
    is_detection,
    is_missing_usable_mask,
)
from maskloop.labels import IGNORE, MAX_INT32, Clip, Label, Split
from maskloop.masks.mask import Mask
from maskloop.masks.polygons import find_component_bounds
from maskloop.media.image_io import ORIGINALS_DIRECTORY, read_frame
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop.utils.parallel import map_in_threads

_PADDING_GRAY = 114  # Ultralytics and MMDetection pad images with it.

CopyFunction = Callable[[Path, Path], object]
TrackIds = dict[tuple[str, int | None], int]  # Exported ids by class name and track number.


class TrackIdChange(NamedTuple):
    sequence: str
    class_name: str
    track: int
    exported_id: int


@dataclass
class ExportContext:
    """The state of one export, with the file operations and conversions that all writers share."""

    root: Path
    format: str
    classes: Mapping[str, int]
    progress: ProgressCallback = ignore_progress
    copy: CopyFunction = shutil.copyfile
    ignored_frames: IgnoredFramePolicy = "drop"
    unsupported_counts: Counter[str] = field(default_factory=Counter)  # Counts by description.
    renumbered_tracks: list[TrackIdChange] = field(default_factory=list)
    # The original frame numbers of each sequence that was renumbered consecutively.
    renumbered_frames: dict[str, list[int]] = field(default_factory=dict)
    splits: dict[Split, dict[str, list[int]]] = field(default_factory=lambda: defaultdict(dict))  # Frames by sequence.
    dropped_counts: Counter[str] = field(default_factory=Counter)  # What `select_trainable_frames` dropped.
    image_paths: dict[str, str] = field(default_factory=dict)  # Image directories by sequence name.
    manifest_entries: list[str] = field(default_factory=list)

    def prepare_path(self, name: str) -> Path:
        """Return the path of `name` below `root`, after creating its parent directories."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write_lines(self, name: str, lines: Iterable[str]) -> None:
        with self.prepare_path(name).open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{line}\n" for line in lines)

    def record_sequence(
        self,
        clip: Clip,
        label_paths: list[str],
        ids: TrackIds | None = None,
        frame_numbers: Mapping[int, int] | None = None,
        class_by_id: Mapping[int, str] | None = None,
    ) -> None:
        """Add `clip` to its split and to the manifest.

        Call this after `write_images`. Omit `ids` if the format stores provenance itself.
        """
        self.splits[clip.split][clip.name] = list(clip.frames)
        image_path = self.image_paths.get(clip.name)
        entry = serialize_sequence(clip, label_paths, image_path, ids or {}, frame_numbers, class_by_id or {})
        self.manifest_entries.append(entry)

    def count_unsupported(self, description: str, item_count: int) -> None:
        if item_count:
            self.unsupported_counts[description] += item_count

    def count_unsupported_masks(self, clip: Clip) -> None:
        """Count the masks and the ignore region outlines of `clip` that a box format loses."""
        self.count_unsupported(
            "masks",
            sum(
                _has_visible_mask(label) and label.track is not None and not label.switched_off for label in clip.labels
            ),
        )
        regions = [label.mask for label in clip.labels if label.class_name == IGNORE and label.mask]
        is_inexact = (
            sum(component.width * component.height for component in find_component_bounds(mask)) != mask.area
            for mask in regions
        )
        self.count_unsupported("outlines of ignore regions, which became boxes", sum(is_inexact))

    def write_frames(self, clip: Clip, write_frame: Callable[[int], object]) -> None:
        """Call `write_frame` for each frame of `clip` in a thread pool, and report progress."""
        for completed_count, _ in enumerate(map_in_threads(write_frame, clip.frames), start=1):
            self.progress(f"Writing {clip.name}", completed_count, len(clip.frames))

    def write_images(
        self, clip: Clip, directory: str, format_stem: Callable[[int], str] = "{:06d}".format, *, as_jpeg: bool = False
    ) -> dict[int, str]:
        """Copy the frames, if the clip has them, and return their file names. `as_jpeg` re-encodes other types."""
        if clip.image is None:
            return {
                frame: format_stem(frame) + (".jpg" if as_jpeg else clip.suffixes.get(frame, ".jpg"))
                for frame in clip.frames
            }
        names, self.image_paths[clip.name] = {}, directory
        target = self.prepare_path(f"{directory}/image").parent
        for frame in clip.frames:
            source = clip.image(frame)
            names[frame] = format_stem(frame) + (".jpg" if as_jpeg else source.suffix)
            region = clip.painted_regions.get(frame)
            if names[frame].endswith(source.suffix) and not region:
                self.copy(source, target / names[frame])
            else:
                _encode_image(source, target / names[frame], region)
            self.progress(f"Copying the frames of {clip.name}", len(names), len(clip.frames))
        self._copy_originals(clip, format_stem)
        return names

    def _copy_originals(self, clip: Clip, format_stem: Callable[[int], str]) -> None:
        if clip.original_image is None:
            return
        target = self.prepare_path(f"{ORIGINALS_DIRECTORY}/{clip.name}/image").parent
        for frame in clip.frames:
            source = clip.original_image(frame)
            self.copy(source, target / (format_stem(frame) + source.suffix))
            self.progress(f"Copying the originals of {clip.name}", len(clip.frames), len(clip.frames))
        with self.prepare_path(f"{ORIGINALS_DIRECTORY}/{ORIGINALS_INDEX_NAME}").open(
            "a", encoding="utf-8", newline="\n"
        ) as index:
            index.write(f"{clip.name}\n")

    def renumber_frames(self, clip: Clip, first_number: int) -> dict[int, int]:
        """Map the clip's frames to consecutive numbers from `first_number`, and record the clip if it has gaps."""
        if clip.frames[0] > 1 or clip.frames[-1] - clip.frames[0] >= len(clip.frames):
            self.renumbered_frames[clip.name] = list(clip.frames)
        return dict(zip(clip.frames, count(first_number)))

    def assign_track_ids(self, clip: Clip, min_id: int = 0, max_id: int = MAX_INT32) -> TrackIds:
        """Return ids from `min_id` to `max_id`, unique across classes. A track keeps its number where possible."""
        if len(clip.track_keys) > max_id - min_id + 1:
            raise InputError(
                f"{self.format} holds {max_id - min_id + 1} tracks in a sequence, "
                f"and {clip.name} has {len(clip.track_keys)}"
            )
        track_by_number = {track[1]: track for track in reversed(clip.track_keys) if min_id <= track[1] <= max_id}
        ids: TrackIds = {track: number for number, track in track_by_number.items()}
        unused_numbers = (
            number
            for number in count(max(min_id, 1 if max_id > len(clip.track_keys) else 0))
            if number not in track_by_number
        )
        for track in clip.track_keys:
            if track not in ids:
                ids[track] = next(unused_numbers)
                self.renumbered_tracks.append(TrackIdChange(clip.name, *track, ids[track]))
        return ids

    def convert_to_masks_only(self, clip: Clip) -> Clip:
        """Prepare `clip` for a format without boxes: every object that has no usable mask becomes an ignore region."""
        self.count_unsupported("detections without a track, which are ignored", sum(map(is_detection, clip.labels)))
        clip = convert_to_ignore_regions(
            clip, lambda label: label.switched_off or label.track is None or is_missing_usable_mask(label)
        )
        visible_labels = [label for label in clip.labels if _has_visible_mask(label)]
        self.count_unsupported(
            "boxes of wholly hidden objects",
            sum(label.track is not None and not _has_visible_mask(label) for label in clip.labels),
        )
        loose_box_count = sum(
            bool(label.box and label.mask and label.box != Box(*label.mask.bounds())) for label in visible_labels
        )
        self.count_unsupported("boxes that differ from their mask's tight box", loose_box_count)
        return replace(clip, labels=visible_labels)

    def select_trainable_frames(self, clip: Clip) -> Clip:
        """Apply `ignored_frames`, for a format whose trainers do not honour ignore regions."""
        if self.ignored_frames == "keep":
            return clip
        if self.ignored_frames == "paint":
            if clip.image is None:
                raise InputError("Ignore regions can only be painted in an export that has its images")
            regions = {label.frame: label.mask for label in clip.labels if label.class_name == IGNORE and label.mask}
            self.count_unsupported("ignore regions, which are painted grey", len(regions))
            return replace(
                clip, labels=[label for label in clip.labels if label.class_name != IGNORE], painted_regions=regions
            )
        trainable_clip = drop_frames_with_ignore_regions(clip)
        self.dropped_counts += _count_contents(clip) - _count_contents(trainable_clip)
        return trainable_clip


def iterate_labeled_masks(labels: Iterable[Label]) -> Iterator[tuple[Label, Mask]]:
    return ((label, label.mask) for label in labels if label.mask is not None)


def _encode_image(source: Path, target: Path, painted_region: Mask | None) -> None:
    from PIL import Image  # Slow to import, and scoring does not need it.

    pixels = read_frame(source).copy()
    if painted_region:
        pixels[painted_region.pixels()] = _PADDING_GRAY
    Image.fromarray(pixels).save(target, quality=95, subsampling=0, compress_level=1)


def _count_contents(clip: Clip) -> Counter[str]:
    objects = [label for label in clip.labels if label.track is not None]
    return Counter(
        sequences=int(bool(clip.frames)),
        val_sequences=int(bool(clip.frames) and clip.split == "val"),
        frames=len(clip.frames),
        tracks=len(clip.track_keys),
        boxes=len(objects),
        masks=sum(label.mask is not None for label in objects),
        unreviewed=sum(label.provenance == "unreviewed" for label in objects),
    )


def _has_visible_mask(label: Label) -> bool:
    return label.mask is not None and not label.mask.is_empty
