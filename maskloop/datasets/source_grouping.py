"""Groups label sources by sequence, and selects the sources to read for each sequence."""

from collections import Counter, defaultdict

from maskloop.datasets.layout import DatasetLayout, SequenceLabelSources
from maskloop.datasets.sequence_names import infer_sequence_name
from maskloop.errors import InputError
from maskloop.formats.directory_names import GENERIC_DIRECTORY_NAMES
from maskloop.formats.manifest import find_sequence_entry
from maskloop.formats.readers import kitti_tracking, mot, mots_png, mots_text, yolo
from maskloop.formats.readers.interface import LabelSource
from maskloop.formats.readers.registry import EMPTY_FORMAT
from maskloop.labels import normalize_name

_BOX_FORMATS = (kitti_tracking.NAME, mot.NAME)
_MOTS_FORMATS = (mots_text.NAME, mots_png.NAME)


def group_sources(layout: DatasetLayout, sources: list[LabelSource]) -> None:
    """Add an entry to `layout.labeled_sequences` for each sequence in `sources`, and skip the redundant sources."""
    source_counts = Counter(source.path for source in sources)
    groups: dict[str, list[tuple[tuple[str, ...], LabelSource]]] = defaultdict(list)
    name_by_directory = {path: name for name, path in layout.media_paths.items() if path.is_dir()}
    for source in sources:
        inferred_name = infer_sequence_name(source.path, None if source.path == layout.root else layout.root)
        declared_names = [name for name in source.names if name and name.lower() not in GENERIC_DIRECTORY_NAMES]
        if entry := find_sequence_entry(source.path, source.names):
            declared_names = [entry.name, *declared_names]
        is_only_source = source_counts[source.path] == 1
        names = (*declared_names, inferred_name) if is_only_source or not declared_names else tuple(declared_names)
        # Labels in or below a sequence's image directory belong to that sequence, regardless of their name.
        directories = (source.path, source.path.parent, layout.root)
        if is_only_source and (media_name := next(filter(None, map(name_by_directory.get, directories)), None)):
            if source.format == EMPTY_FORMAT and normalize_name(inferred_name) != normalize_name(media_name):
                layout.skip_path(source.path, "it is empty")
                continue
            names = (media_name, *names)
        groups[names[0]].append((names, source))
    for group in groups.values():
        names = group[0][0]
        selected = _select_sources(layout, names[0], [source for _, source in group])
        layout.labeled_sequences.append(SequenceLabelSources(names, selected))


def _select_sources(layout: DatasetLayout, sequence_name: str, sources: list[LabelSource]) -> list[LabelSource]:
    """Return the preferred source and, with MOTS masks, one source of boxes. Raise if the preference is a tie."""
    primary, *alternatives = sorted(sources, key=_get_priority_key)
    box_sources = [
        source for source in alternatives if primary.format in _MOTS_FORMATS and source.format in _BOX_FORMATS
    ]
    selected = [primary, *(source for source in box_sources[:1] if source.path.stem != "det")]
    for source in alternatives:
        if source in selected or (primary.format, source.format) == _MOTS_FORMATS:
            continue
        is_same_file = (source.path, source.format) == (primary.path, primary.format)
        if is_same_file or _get_priority_key(source)[:-1] == _get_priority_key(primary)[:-1]:
            raise InputError(
                f"{layout.format_path(primary.path)} and {layout.format_path(source.path)} both have labels of "
                f"{sequence_name}; name the one that you mean as the labels (--labels)"
            )
        layout.skip_path(source.path, f"{layout.format_path(primary.path)} was read instead")
    return selected


def _get_priority_key(source: LabelSource) -> tuple[object, ...]:
    """Return a key that sorts masks before boxes, text before equivalent PNGs, and ground truth before results."""
    path_names = {source.path.stem.lower(), source.path.parent.name.lower()}
    return (
        source.format == EMPTY_FORMAT,
        source.format in _BOX_FORMATS,
        source.format == yolo.NAME,
        source.format == mots_png.NAME,
        "gt" not in path_names,
        "det" in path_names,
        source.path,
    )
