"""The result of dataset discovery: the media, the label sources and the skipped paths below one root."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from maskloop.errors import InputError
from maskloop.formats.readers.interface import LabelSource
from maskloop.labels import Split

NOT_REQUESTED_REASON = "not asked for"
SPLIT_BY_KEYWORD: dict[str, Split] = {"train": "train", "training": "train", "val": "val", "valid": "val"}
_MAX_LISTED_FILES = 30


class SequenceLabelSources(NamedTuple):
    """The label sources of one sequence: a primary source and, with MOTS masks, an optional source of boxes."""

    names: tuple[str, ...]  # Candidate sequence names, in descending priority.
    sources: list[LabelSource]


@dataclass
class DatasetLayout:
    """The media and the label sources that were discovered below `root`."""

    root: Path
    media_paths: dict[str, Path] = field(default_factory=dict)  # A video or an image directory, by sequence name.
    labeled_sequences: list[SequenceLabelSources] = field(default_factory=list)
    sequence_lists: list[dict[str, int | None]] = field(default_factory=list)  # The parsed seqmaps.
    splits: dict[str, Split] = field(default_factory=dict)
    skipped_paths: list[tuple[Path, str]] = field(default_factory=list)  # Pairs of a path and a reason.

    def format_path(self, path: Path) -> str:
        """Return `path` relative to `root`, with control characters escaped."""
        text = path.name if path == self.root else path.relative_to(self.root).as_posix()
        return repr(text)[1:-1]

    def skip_path(self, path: Path, reason: str) -> None:
        self.skipped_paths.append((path, reason))

    def record_split(self, sequence_name: str, keywords: Iterable[str]) -> None:
        """Assign the sequence to the split that the last matching entry of `keywords` names, if there is one."""
        if splits := [SPLIT_BY_KEYWORD[keyword.lower()] for keyword in keywords if keyword.lower() in SPLIT_BY_KEYWORD]:
            self.splits[sequence_name] = splits[-1]

    @property
    def skipped_descriptions(self) -> list[str]:
        """The skipped paths with their reasons. Many files with one directory, suffix and reason form one range."""
        groups = defaultdict(list)
        for path, reason in self.skipped_paths:
            groups[path.parent, path.suffix, reason].append(path)
        return [
            f"{text}: {reason}"
            for (*_, reason), paths in groups.items()
            for text in (
                map(self.format_path, paths)
                if len(paths) <= _MAX_LISTED_FILES
                else [f"the {len(paths):,} files from {self.format_path(min(paths))} to {self.format_path(max(paths))}"]
            )
        ]

    def require_labels(self) -> "DatasetLayout":
        """Return `self`, or raise `InputError` if no sequence has labels."""
        if not self.labeled_sequences:
            detail = f" (passed over {self.skipped_descriptions[0]})" if self.skipped_descriptions else ""
            raise InputError(f"{self.root.name} holds no labels{detail}")
        return self
