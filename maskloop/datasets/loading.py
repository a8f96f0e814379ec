"""Reads a dataset's labels in any format into a `Dataset`, which `write_dataset` accepts."""

import os
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path

from maskloop.config.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from maskloop.datasets.archives import open_unpacked_archive
from maskloop.datasets.class_mapping import get_track_number
from maskloop.datasets.discovery import discover_dataset
from maskloop.datasets.frame_alignment import align_labels
from maskloop.datasets.layout import DatasetLayout, SequenceLabelSources
from maskloop.datasets.sequence_names import index_by_name
from maskloop.errors import InputError
from maskloop.formats.readers.interface import MediaInfo
from maskloop.formats.sidecars import CLASS_NAMES
from maskloop.labels import IGNORE, Clip, Dataset, Label, LabelFile, normalize_name, resolve_label_overlaps
from maskloop.masks.mask import Mask
from maskloop.media.frame_numbering import MAX_FRAME_NUMBER
from maskloop.media.image_io import find_frames, read_image_size


def read_dataset(
    path: str | os.PathLike[str], size: tuple[int, int] | None = None, options: ReadOptions = DEFAULT_READ_OPTIONS
) -> Dataset:
    """Read the labels of a label file, a directory or a zip archive, without the images.

    `size` is (height, width) in pixels. It is required for boxes that have no accompanying images.
    """
    with open_unpacked_archive(Path(path)) as root:
        layout = discover_dataset(root, as_labels=True, options=options).require_labels()
        clips = [_read_clip(layout, label_sources, size) for label_sources in layout.labeled_sequences]
    names = sorted({label.class_name for clip in clips for label in clip.labels} - {IGNORE})
    reserved_numbers = {name: number for number, name in CLASS_NAMES.items()}
    unused_numbers = (number for number in count(1) if number not in CLASS_NAMES)
    numbers = {name: reserved_numbers.pop(normalize_name(name), 0) or next(unused_numbers) for name in names or ["car"]}
    return Dataset(dict(sorted(numbers.items(), key=lambda item: item[1])), clips)


def find_image_directory(layout: DatasetLayout, label_sources: SequenceLabelSources) -> Path | None:
    """Return the image directory of the sequence that `label_sources` annotate, if `layout` has one."""
    directories = index_by_name(((name,), path) for name, path in layout.media_paths.items() if path.is_dir())
    return next(
        (directories[normalize_name(name)] for name in label_sources.names if normalize_name(name) in directories), None
    )


def read_media_info(directory: Path) -> MediaInfo:
    paths = list(find_frames(directory).values())
    return MediaInfo(read_image_size(paths[0])[::-1], [path.name for path in paths])


def read_sources(
    label_sources: SequenceLabelSources, get_media_info: Callable[[], MediaInfo | None]
) -> list[LabelFile]:
    """Read one sequence's label files. `get_media_info` is called only for a format that depends on the media."""
    return [
        (source.bind_media(media_info) if source.bind_media and (media_info := get_media_info()) else source).read()
        for source in label_sources.sources
    ]


def _read_clip(layout: DatasetLayout, label_sources: SequenceLabelSources, size: tuple[int, int] | None) -> Clip:
    directory = find_image_directory(layout, label_sources)
    images = find_frames(directory) if directory else {}
    files = read_sources(label_sources, lambda: read_media_info(directory) if directory else size and MediaInfo(size))
    sizes = (
        file.size or next(((label.mask.height, label.mask.width) for label in file.labels if label.mask), None)
        for file in files
    )
    size = size or next(filter(None, sizes), None) or (read_image_size(images[min(images)])[::-1] if images else None)
    if size is None:
        raise InputError(f"{files[0].name} does not state its frames' size; give it as `size`")
    frames = list(images or files[0].frames or _compute_frame_range(files))
    labels: dict[object, Label] = {}
    for file in files:
        for label in align_labels(file, frames, [path.stem for path in images.values()], size):
            label = label._replace(class_name=normalize_name(label.class_name), track=get_track_number(file, label))
            if label.class_name == IGNORE:
                label = label._replace(box=None, mask=label.mask or Mask.from_box(label.effective_box, *size))
            existing = labels.setdefault(len(labels) if label.track is None else label[:3], label)
            if existing is not label:  # The second file supplies the box of a mask.
                labels[label[:3]] = existing._replace(box=label.box or existing.box)
    name = label_sources.names[0]
    resolved_labels = resolve_label_overlaps(labels.values())
    suffixes = {frame: path.suffix for frame, path in images.items()}
    return Clip(
        name, *size, frames, resolved_labels, None, layout.splits.get(name, "train"), files[0].frame_rate, suffixes
    )


def _compute_frame_range(files: list[LabelFile]) -> Iterable[int]:
    """Return the frame numbers from the format's first frame to the last labeled frame."""
    last_frame = max((label.frame for file in files for label in file.labels), default=1)
    if last_frame > MAX_FRAME_NUMBER:
        raise InputError(
            f"{files[0].name} has frame {last_frame}, but the highest that a frame can have is {MAX_FRAME_NUMBER:,}"
        )
    return range(files[0].counted_from or 0, last_frame + 1)
