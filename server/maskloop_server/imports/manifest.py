"""The import's discovery step, which finds the sequences in its paths and pairs their media with their labels."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from maskloop.config.read_options import ReadOptions
from maskloop.datasets.archives import open_unpacked_archive
from maskloop.datasets.discovery import discover_dataset, suggest_omitting_labels
from maskloop.datasets.layout import NOT_REQUESTED_REASON, DatasetLayout, SequenceLabelSources
from maskloop.datasets.loading import read_media_info, read_sources
from maskloop.datasets.sequence_names import index_by_name
from maskloop.errors import InputError, format_name_list
from maskloop.formats.readers.interface import MediaInfo
from maskloop.labels import LabelFile, Split, normalize_name
from maskloop.media.frame_extraction import Sampling, extract_frames
from maskloop.progress import ProgressCallback
from maskloop_server.core.errors import NotFoundError
from maskloop_server.core.validation import normalize_sequence_name
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.imports.schemas import ImportRequest

MAX_SEQUENCES = 10_000
_MAX_NOTES = 1000


@dataclass
class SequenceSource:
    """The media and label files of one imported sequence, and the project's sequence of that name, if any."""

    name: str
    media_path: Path | None
    split: Split | None = None
    label_files: list[LabelFile] = field(default_factory=list)
    existing_sequence: Sequence | None = None


@dataclass
class ImportManifest:
    sequence_sources: list[SequenceSource]
    notes: list[str]

    @property
    def label_files(self) -> list[LabelFile]:
        return [file for source in self.sequence_sources for file in source.label_files]

    @property
    def media_paths(self) -> list[Path]:
        return [source.media_path for source in self.sequence_sources if source.media_path]


def build_import_manifest(
    request: ImportRequest,
    existing_sequences: Iterable[Sequence],
    scratch_directory: Path,
    stack: ExitStack,
    progress: ProgressCallback,
) -> ImportManifest:
    """Find the sequences in the paths of `request`, and parse their label files.

    `existing_sequences` are the project's. Archives stay unpacked under `scratch_directory` until `stack` closes.
    """

    def discover_path(path: Path, as_labels: bool, options: ReadOptions) -> DatasetLayout:
        return discover_dataset(
            stack.enter_context(open_unpacked_archive(path, progress, scratch_directory)),
            as_labels=as_labels,
            options=options,
        )

    label_paths = {"boxes": request.boxes, "masks": request.masks, "labels": request.labels}
    if request.read_options.label_format == "none" and any(label_paths.values()):
        raise InputError("Labels were given, but the label format is none")
    label_layouts = {
        kind: discover_path(path, True, request.read_options).require_labels()
        for kind, path in label_paths.items()
        if path
    }
    root_options = ReadOptions(label_format="none") if label_layouts else request.read_options
    root_layout = discover_path(request.frames, False, root_options) if request.frames else None
    if root_layout is None and not label_layouts:
        raise InputError("There is nothing to import: give footage, boxes or masks")
    notes = _describe_skipped_paths(root_layout, list(label_layouts.values()))
    sequences_by_name = {sequence.name: sequence for sequence in existing_sequences}
    layouts_by_kind = label_layouts or ({"labels": root_layout} if root_layout else {})
    sources_by_name = _select_sequences(request, root_layout, list(layouts_by_kind.values()), list(sequences_by_name))
    for kind, layout in layouts_by_kind.items():
        matches = _match_label_sources(sources_by_name, layout, is_explicit=layout is not root_layout)
        if label_layouts and not matches:
            raise InputError(
                f"{layout.root.name} has no labels for {format_name_list(list(sources_by_name))}, "
                f"only for {_format_sequence_names(layout)}"
            )
        for index, (name, label_sources) in enumerate(matches.items()):
            progress(f"Reading the labels of {name}", index, len(matches))
            get_media_info = partial(
                _describe_media, sources_by_name[name].media_path, sequences_by_name.get(name), scratch_directory
            )
            files = _filter_by_kind(
                _read_labels(label_sources, get_media_info, is_explicit=layout is not root_layout), kind
            )
            sources_by_name[name].label_files += files
            notes[:0] = [f"{file.name}: {note}" for file in files for note in file.notes]
        matched_names = {label_sources.names for label_sources in matches.values()}
        notes[:0] = [
            f"Passed over the labels of {entry.names[0]} in {layout.format_path(entry.sources[0].path)}, "
            "for which there is no footage"
            for entry in layout.labeled_sequences
            if entry.names not in matched_names and not (request.sequence and matches)
        ]
    if len(notes) > _MAX_NOTES:
        notes[_MAX_NOTES:] = [f"Passed over {len(notes) - _MAX_NOTES} more files"]
    # Names are compared without case, because Windows and macOS would merge two such directories of an export.
    sequences_by_folded_name = {name.casefold(): sequence for name, sequence in sequences_by_name.items()}
    for name, source in sources_by_name.items():
        source.name = normalize_sequence_name(request.sequence or name)
        source.existing_sequence = sequences_by_folded_name.get(source.name.casefold())
    name_counts = Counter(source.name.casefold() for source in sources_by_name.values())
    if duplicate_names := [name for name, count in name_counts.items() if count > 1]:
        raise InputError(f"Two sequences would be named {duplicate_names[0]}; rename one")
    return ImportManifest(list(sources_by_name.values()), notes)


def _describe_skipped_paths(root_layout: DatasetLayout | None, label_layouts: list[DatasetLayout]) -> list[str]:
    """Return a note for each skipped path. Paths inside `label_layouts` are removed from those of `root_layout`."""
    notes = [f"Passed over {description}" for layout in label_layouts for description in layout.skipped_descriptions]
    if root_layout:
        label_roots = [layout.root for layout in label_layouts]
        root_layout.skipped_paths = [
            skipped for skipped in root_layout.skipped_paths if not any(map(skipped[0].is_relative_to, label_roots))
        ]
        if label_layouts and any(reason == NOT_REQUESTED_REASON for _, reason in root_layout.skipped_paths):
            notes.insert(0, f"Passed over the labels in {root_layout.root.name}, since others were named")
        notes += [f"Passed over {description}" for description in root_layout.skipped_descriptions]
    return notes


def _read_labels(
    label_sources: SequenceLabelSources, get_media_info: Callable[[], MediaInfo], is_explicit: bool
) -> list[LabelFile]:
    with nullcontext() if is_explicit else suggest_omitting_labels():
        files = read_sources(label_sources, get_media_info)
    for file in files:  # Only detections keep their scores. The values 0, 1 and -1 are MOT flags, not scores.
        score_count = sum(label.track is not None and label.score not in (None, -1, 0, 1) for label in file.labels)
        file.unread += Counter({"attribute score": score_count})
    return files


def _describe_media(path: Path | None, sequence: Sequence | None, scratch_directory: Path) -> MediaInfo:
    if path is None:
        assert sequence
        return MediaInfo((sequence.height, sequence.width), (), sequence.name if sequence.video_frame_count else None)
    if path.is_dir():
        return read_media_info(path)
    with tempfile.TemporaryDirectory(dir=scratch_directory) as directory:
        first_frame = extract_frames(path, directory, Sampling(last=0))
    return MediaInfo((first_frame.height, first_frame.width), (), path.stem)


def _select_sequences(
    request: ImportRequest,
    root_layout: DatasetLayout | None,
    label_layouts: list[DatasetLayout],
    existing_names: list[str],
) -> dict[str, SequenceSource]:
    """Return the sequences to import, without their labels, by their names in the source files."""
    if root_layout and root_layout.media_paths:
        media_paths = root_layout.media_paths
        if len(media_paths) > MAX_SEQUENCES:
            raise InputError(
                f"{root_layout.root.name} holds {len(media_paths):,} sequences; one import takes {MAX_SEQUENCES:,}"
            )
        if request.sequence and len(media_paths) > 1:
            media_paths = {
                name: path
                for name, path in media_paths.items()
                if normalize_name(name) == normalize_name(request.sequence)
            }
            if not media_paths:
                raise InputError(
                    f"{root_layout.root.name} has no sequence {request.sequence}, "
                    f"only {format_name_list(list(root_layout.media_paths))}"
                )
        return {name: SequenceSource(name, path, root_layout.splits.get(name)) for name, path in media_paths.items()}
    if root_layout and not root_layout.labeled_sequences:
        raise InputError(f"{root_layout.root.name} holds no images or videos")
    names_by_key = {normalize_name(name): name for name in existing_names}
    requested_names = (
        [request.sequence]
        if request.sequence
        else [name for layout in label_layouts for entry in layout.labeled_sequences for name in entry.names]
    )
    names = [names_by_key[key] for key in map(normalize_name, requested_names) if key in names_by_key]
    if not names:
        raise NotFoundError(
            f"Project {request.project} has no sequence "
            f"{request.sequence or _format_sequence_names(label_layouts[0])}; "
            "give its footage to make it, or name the sequence that the labels belong to"
        )
    return {name: SequenceSource(name, None) for name in names}


def _match_label_sources(
    sources_by_name: dict[str, SequenceSource], layout: DatasetLayout, is_explicit: bool
) -> dict[str, SequenceLabelSources]:
    """Return the labels in `layout` by sequence name. `is_explicit` means that the request named them as labels."""
    labels_by_name = index_by_name((entry.names, entry) for entry in layout.labeled_sequences)
    matches = {
        name: labels_by_name[normalize_name(name)] for name in sources_by_name if normalize_name(name) in labels_by_name
    }
    if (
        not matches
        and len(sources_by_name) == len(layout.labeled_sequences) == 1
        and (is_explicit or len(layout.media_paths) <= 1)
    ):
        (name,), (single_sequence,) = sources_by_name, layout.labeled_sequences
        # In a dataset, images/0006 and labels/0017.txt are unrelated, but images and an annotation task's file match.
        if (
            is_explicit
            or single_sequence.sources[0].names
            or layout.root.name in (name, *single_sequence.names)
            or not layout.media_paths
        ):
            return {name: single_sequence}
    return matches


def _filter_by_kind(files: list[LabelFile], kind: str) -> list[LabelFile]:
    """Keep the labels of `files` that `kind` ("boxes", "masks" or "labels" for both) selects."""
    if kind == "labels":
        return files
    matching_files = [
        file
        for file in files
        if not file.labels or any(label.mask if kind == "masks" else label.box for label in file.labels)
    ]
    if not matching_files:
        other_kind = "boxes" if kind == "masks" else "masks"
        raise InputError(f"{files[0].name} was given as {kind}, but it holds {files[0].format} {other_kind}")
    if kind == "masks":
        return matching_files
    return [
        replace(
            file,
            labels=[label._replace(mask=None) for label in file.labels if label.box],
            unread=file.unread + Counter({"mask in the file of boxes": sum(bool(label.mask) for label in file.labels)}),
        )
        for file in matching_files
    ]


def _format_sequence_names(layout: DatasetLayout) -> str:
    return format_name_list([entry.names[0] for entry in layout.labeled_sequences])
