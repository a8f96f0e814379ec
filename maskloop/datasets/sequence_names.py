"""Infers sequence names from paths, and indexes items by sequence name."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from maskloop.formats.directory_names import GENERIC_DIRECTORY_NAMES, MEDIA_DIRECTORY_NAMES
from maskloop.formats.manifest import find_sequence_entry
from maskloop.labels import normalize_name

Item = TypeVar("Item")


def infer_sequence_name(path: Path, root: Path | None = None) -> str:
    """Return the last component of `path` that is not generic like `img1` or `gt`, up to the parent of `root`."""
    if entry := find_sequence_entry(path):
        return entry.name
    base_name = path.stem if path.is_file() else path.name
    ancestors = path.parents[: len(path.relative_to(root).parts) + 1 if root else 2]
    if (
        root is None
        and base_name.lower() in MEDIA_DIRECTORY_NAMES
        and not (base_name == "img1" or (path.parent / "seqinfo.ini").exists())
    ):
        return base_name
    candidates = (base_name, *(ancestor.name for ancestor in ancestors))
    return next((name for name in candidates if name and name.lower() not in GENERIC_DIRECTORY_NAMES), base_name)


def index_by_name(items: Iterable[tuple[Sequence[str], Item]]) -> dict[str, Item]:
    """Index the `(names, item)` pairs by `normalize_name`. A shared name maps to the item that lists it earliest."""
    ranked_items = [(rank, normalize_name(name), item) for names, item in items for rank, name in enumerate(names)]
    return {name: item for _, name, item in sorted(ranked_items, key=lambda entry: -entry[0])}
