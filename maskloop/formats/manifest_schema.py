"""The schema of an export's `maskloop.json`."""

from collections import defaultdict
from functools import cached_property
from typing import Literal, Self

from pydantic import BaseModel, model_validator


class SequenceEntry(BaseModel):
    name: str
    label_paths: list[str]  # Relative to the export's root.
    image_path: str | None
    frames: list[int]  # The labeled frames, in the numbering of the label files.
    source_frames: list[int]  # The same frames, in the numbering of the project.
    class_by_id: dict[int, str]  # The class names that the format cannot store, by exported id.
    objects: list[tuple[int, int, str, str, int | None]]  # Frame, exported id, origin, review state and mask CRC-32.

    @model_validator(mode="after")
    def check_frame_counts(self) -> Self:
        if len(self.frames) != len(self.source_frames):
            raise ValueError(f"frames has {len(self.frames)} entries, but source_frames {len(self.source_frames)}")
        return self


class Manifest(BaseModel):
    version: Literal[1]
    sequences: list[SequenceEntry]

    @cached_property
    def entries_by_path(self) -> dict[str, dict[str, SequenceEntry]]:
        """The entries, indexed by label or image path and then by sequence name."""
        entries: dict[str, dict[str, SequenceEntry]] = defaultdict(dict)
        for entry in self.sequences:
            for path in filter(None, (*entry.label_paths, entry.image_path)):
                entries[path][entry.name] = entry
        return dict(entries)
