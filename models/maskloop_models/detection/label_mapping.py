"""Maps a detector's labels to a project's classes."""

from collections.abc import Iterable, Mapping

from maskloop.errors import InputError

_SYNONYMS = (
    {"person", "pedestrian", "people", "human"},
    {"bicycle", "bike"},
    {"motorcycle", "motorbike"},
    {"airplane", "aeroplane", "plane"},
    {"car", "automobile"},
    {"truck", "lorry"},
)


def match_labels_by_name(labels: Iterable[str], classes: Iterable[str]) -> dict[str, str]:
    """Map each of `labels` to the class with the same normalized name or, failing that, to a synonym."""
    label_index, class_index = _index_by_normalized_name(labels), _index_by_normalized_name(classes)
    synonyms = {
        label_index[label]: class_index[name]
        for group in _SYNONYMS
        for label in group & label_index.keys()
        for name in sorted(group & class_index.keys())
    }
    return synonyms | {label_index[name]: class_index[name] for name in label_index.keys() & class_index.keys()}


def build_label_mapping(labels: Iterable[str], classes: Iterable[str], overrides: Mapping[str, str]) -> dict[str, str]:
    """Return `match_labels_by_name` updated with `overrides`. Raise `InputError` if no label maps to a class."""
    label_index, class_index = _index_by_normalized_name(labels), _index_by_normalized_name(classes)
    mapping = match_labels_by_name(label_index.values(), class_index.values())
    for label, name in overrides.items():
        if _normalize_name(label) not in label_index:
            raise InputError(f"The detector has no label {label!r}. It has: {_format_names(label_index)}")
        if _normalize_name(name) not in class_index:
            raise InputError(f"The project has no class {name!r}. It has: {_format_names(class_index)}")
        mapping[label_index[_normalize_name(label)]] = class_index[_normalize_name(name)]
    if not mapping:
        raise InputError(
            f"The detector knows none of the classes {_format_names(class_index)}. "
            f"Map one of its labels to a class, as LABEL=CLASS. It has: {_format_names(label_index)}"
        )
    return mapping


def _index_by_normalized_name(names: Iterable[str]) -> dict[str, str]:
    return {_normalize_name(name): name for name in names}


def _normalize_name(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _format_names(names: Mapping[str, str]) -> str:
    return ", ".join(sorted(set(names.values()) - {"N/A"}))
