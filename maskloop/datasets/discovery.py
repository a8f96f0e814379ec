"""Discovers the media and the labels of a dataset, and the sequence that each belongs to."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from maskloop.config.read_options import DEFAULT_READ_OPTIONS, ReadOptions, describe_option
from maskloop.datasets.directory_roles import is_mask_directory, is_mask_directory_candidate
from maskloop.datasets.directory_scan import is_video_file, scan_directory_tree
from maskloop.datasets.layout import NOT_REQUESTED_REASON, DatasetLayout
from maskloop.datasets.sequence_names import infer_sequence_name
from maskloop.datasets.source_detection import detect_file_sources, detect_mask_sources
from maskloop.datasets.source_grouping import group_sources
from maskloop.errors import InputError
from maskloop.formats.readers.interface import FileProbe, LabelSource
from maskloop.formats.readers.registry import find_sources
from maskloop.media.frame_numbering import find_companion_masks
from maskloop.media.image_io import is_image


def discover_dataset(
    path: Path, *, as_labels: bool = False, options: ReadOptions = DEFAULT_READ_OPTIONS
) -> DatasetLayout:
    """Return the layout of `path`, which is a video, an image directory or a dataset root.

    With `as_labels`, a single file or an image directory is interpreted as labels instead of media.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist")
    layout = DatasetLayout(Path(os.path.abspath(path)))  # noqa: PTH100  `resolve` would lose a symlink's name.
    if path.is_file():
        if as_labels:
            group_sources(layout, find_sources(layout.root, options))
        else:
            layout.media_paths[infer_sequence_name(layout.root)] = layout.root
        return layout
    image_directories, files = scan_directory_tree(layout.root)
    with nullcontext() if as_labels else suggest_omitting_labels():
        sources = detect_file_sources(layout, [file for file in files if not is_video_file(file)], options)
    probes = [FileProbe(directory, options) for directory in image_directories]
    mask_probes, media_directories = _classify_image_directories(layout.root, probes, sources, as_labels)
    is_single_sequence = layout.root in image_directories
    for media_path in (*media_directories, *filter(is_video_file, files)):
        if is_single_sequence and media_path != layout.root:
            layout.skip_path(media_path, "footage inside a folder of frames; import it on its own")
            sources = [source for source in sources if not source.path.is_relative_to(media_path)]
        else:
            _add_media(layout, media_path, as_labels)
    sources += detect_mask_sources(layout, mask_probes, options)
    if options.label_format == "none":
        for source_path in dict.fromkeys(source.path for source in sources):
            layout.skip_path(source_path, NOT_REQUESTED_REASON)
    else:
        with nullcontext() if as_labels else suggest_omitting_labels():
            group_sources(layout, sources)
    return layout


@contextmanager
def suggest_omitting_labels() -> Iterator[None]:
    """Add to an `InputError` how to import without labels, since a discovered file may not be a label file."""
    try:
        yield
    except InputError as error:
        if "--label-format" in str(error):
            raise
        hint = describe_option("label_format", "none")
        raise InputError(f"{error}. To import the footage without labels, {hint}") from error


def _classify_image_directories(
    root: Path, probes: list[FileProbe], sources: list[LabelSource], as_labels: bool
) -> tuple[list[FileProbe], list[Path]]:
    """Return the directories of masks and those of media. A directory of frames with companion masks is in both."""
    # Images that have one label file each are media, even if their content resembles masks.
    known_media = {source.path for source in sources if source.files} | (set() if as_labels else {root})
    mask_probes = [probe for probe in probes if probe.path not in known_media and is_mask_directory(probe, root)]
    if as_labels and not mask_probes and not sources:  # The user declared `root` to be labels, so the test is weaker.
        mask_probes = [probe for probe in probes if probe.path == root or is_mask_directory_candidate(probe, root)]
    mask_only_paths = {probe.path for probe in mask_probes}
    for probe in probes:
        if find_companion_masks(list(filter(is_image, probe.file_names))):
            mask_probes += [] if probe.path in mask_only_paths else [probe]
            mask_only_paths.discard(probe.path)
    return mask_probes, [probe.path for probe in probes if probe.path not in mask_only_paths]


def _add_media(layout: DatasetLayout, path: Path, as_labels: bool) -> None:
    name = infer_sequence_name(path, None if path == layout.root else layout.root)
    if existing_path := layout.media_paths.get(name):
        if as_labels or (existing_path.is_dir() and path.is_file()):
            return layout.skip_path(path, f"{layout.format_path(existing_path)} has the frames of {name}")
        raise InputError(
            f"{layout.format_path(existing_path)} and {layout.format_path(path)} would both be sequence {name}; "
            "import them one by one"
        )
    layout.media_paths[name] = path
    layout.record_split(name, (name, *path.parent.relative_to(layout.root).parts) if path != layout.root else ())
