"""Detects the label sources among a dataset's files and mask directories."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from maskloop.config.read_options import ReadOptions
from maskloop.datasets.layout import NOT_REQUESTED_REASON, SPLIT_BY_KEYWORD, DatasetLayout
from maskloop.datasets.sequence_names import infer_sequence_name
from maskloop.errors import InputError
from maskloop.formats.directory_names import GENERIC_DIRECTORY_NAMES, LABEL_DIRECTORY_NAMES
from maskloop.formats.manifest import MANIFEST_NAME
from maskloop.formats.readers import object_pngs
from maskloop.formats.readers.interface import FileProbe, LabelSource
from maskloop.formats.readers.registry import (
    EMPTY_FORMAT,
    UnrecognizedFormatError,
    find_mask_sources,
    find_per_image_sources,
    find_sources,
)
from maskloop.formats.sidecars import SIDECAR_NAMES, is_sequence_list, read_class_list, read_sequence_list
from maskloop.formats.table_parser import NotTabularError
from maskloop.labels import normalize_name
from maskloop.media.image_io import is_image

_LABEL_SUFFIXES = {".txt", ".csv", ".tsv", ".xml", ".json"}
_EXPORT_METADATA_NAMES = {MANIFEST_NAME, "dataset_meta.json", "renumbered.csv"}


def detect_file_sources(layout: DatasetLayout, files: list[Path], options: ReadOptions) -> list[LabelSource]:
    """Return the label sources among `files`, and record the seqmaps and the skipped files in `layout`."""
    directories = dict.fromkeys(path.parent for path in files if not is_sequence_list(path))
    sources = [source for directory in directories for source in find_per_image_sources(FileProbe(directory, options))]
    per_image_paths = {path for source in sources for path in source.files}
    unrecognized: list[tuple[Path, InputError]] = []
    for path in files:
        name = path.name.lower()
        if path in per_image_paths:
            continue
        if is_sequence_list(path):
            layout.sequence_lists.append(read_sequence_list(path))
            for sequence_name in layout.sequence_lists[-1]:
                layout.record_split(sequence_name, name.replace("-", ".").split("."))
        elif name in _EXPORT_METADATA_NAMES or (
            name in SIDECAR_NAMES and (name != "labels.txt" or read_class_list(path))
        ):
            continue
        elif path.suffix.lower() not in _LABEL_SUFFIXES:
            layout.skip_path(path, "a picture outside any sequence" if is_image(name) else "not footage or labels")
        elif options.label_format == "none":
            layout.skip_path(path, NOT_REQUESTED_REASON)
        else:
            try:
                sources += find_sources(path, options)
            except UnrecognizedFormatError as error:
                unrecognized.append((path, error))
    _report_unrecognized_files(layout, unrecognized, sources)
    return sources


def _report_unrecognized_files(
    layout: DatasetLayout, unrecognized: list[tuple[Path, InputError]], sources: list[LabelSource]
) -> None:
    """Record each unrecognized file as skipped, but raise for a table among label files, which is a corrupt one."""
    locations = {(source.path.parent, source.path.suffix) for source in sources if source.format != EMPTY_FORMAT}
    for path, error in unrecognized:
        expects_labels = (path.parent, path.suffix) in locations or path.parent.name.lower() in LABEL_DIRECTORY_NAMES
        if expects_labels and not isinstance(error.__cause__, NotTabularError) and FileProbe(path).first_row:
            raise error
        if path.suffix.lower() in (".json", ".xml"):
            layout.skipped_paths.insert(0, (path, str(error).replace(path.name, "it", 1)))
        else:
            layout.skip_path(path, "not footage or labels")


def detect_mask_sources(layout: DatasetLayout, mask_probes: list[FileProbe], options: ReadOptions) -> list[LabelSource]:
    """Return the sources of the mask directories. Siblings are either sequences or the objects of one sequence."""
    probes_by_parent = defaultdict(list)
    for probe in mask_probes:
        probes_by_parent[probe.path.parent].append(probe)
    media_names = set(map(normalize_name, layout.media_paths))
    sources = []
    for parent, siblings in probes_by_parent.items():
        if siblings[0].path != layout.root and _are_object_directories(layout, siblings, media_names, options):
            siblings = [FileProbe(parent, replace(options, label_format="per-object-png"))]
        for probe in siblings:
            sources += find_mask_sources(probe) or find_sources(probe.path, options)
    return sources


def _are_object_directories(
    layout: DatasetLayout, siblings: list[FileProbe], media_names: set[str], options: ReadOptions
) -> bool:
    if options.label_format in ("per-object-png", "binary-png", "id-png"):
        return options.label_format == "per-object-png"
    names = [probe.path.name for probe in siblings]
    reserved_names = (*GENERIC_DIRECTORY_NAMES, *SPLIT_BY_KEYWORD)
    if any(normalize_name(name) in media_names or name.lower() in reserved_names for name in names):
        return False
    has_media = (
        len(names) > 1 and normalize_name(infer_sequence_name(siblings[0].path.parent, layout.root)) in media_names
    )
    return (has_media or object_pngs.have_object_names(siblings)) and object_pngs.are_binary_mask_directories(siblings)
