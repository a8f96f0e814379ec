"""Options that resolve ambiguities in label files."""

from dataclasses import dataclass
from typing import Literal

from maskloop.errors import InputError

LabelFormat = Literal[
    "mot15",  # Fields after the seventh are no class.
    "mot17",  # The eighth field is a class of MOT17 or of `labels.txt`, however many fields follow.
    "visdrone",
    "coco-crowds",  # `iscrowd` marks an ignore region.
    "coco-objects",  # `iscrowd` marks nothing.
    "binary-png",  # The bright pixels are one object.
    "id-png",  # Each value or colour is one object.
    "mots-png",
    "step-png",
    "per-object-png",  # Each subdirectory holds the masks of one object.
    "none",  # The media is imported without the label files beside it.
]
DecimalMark = Literal["point", "comma"]


@dataclass(frozen=True)
class ReadOptions:
    """Reader options. One that is None is inferred from the files, which are rejected if they are ambiguous."""

    label_format: LabelFormat | None = None
    count_from: int | None = None  # The frame number that the labels use for the first frame.
    decimal_mark: DecimalMark | None = None

    def __post_init__(self) -> None:
        if self.count_from is not None and self.count_from < 0:
            raise InputError(f"count_from is {self.count_from}, but must be 0 or more")


DEFAULT_READ_OPTIONS = ReadOptions()


def describe_option(name: str, *values: object) -> str:
    """Return an instruction for an error message, which names the option as the browser and the command line do."""
    choices = " or ".join(map(str, values))
    return f'set the option "{name.replace("_", " ")}" (--{name.replace("_", "-")}) to {choices}'
