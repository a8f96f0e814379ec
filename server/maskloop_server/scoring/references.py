"""Reference labels, which are parsed once from any format and stored as one JSON file per sequence."""

import re
from collections import Counter
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from pydantic import TypeAdapter

from maskloop.datasets.layout import DatasetLayout, SequenceLabelSources
from maskloop.errors import InputError
from maskloop.formats.readers.interface import LabelSource
from maskloop.labels import IGNORE, LabelFile, normalize_name
from maskloop.metrics.accumulator import is_segmentation
from maskloop.metrics.evaluation import read_sequence
from maskloop.progress import ProgressCallback
from maskloop_server.context import AppContext
from maskloop_server.db.models.scoring import Reference
from maskloop_server.scoring.schemas import ReferenceContents

_MAX_CLASSES = 500
# These file and directory names describe the content, and identify no sequence.
_GENERIC_NAME = re.compile(
    r"gt|(ground ?)?truth|reference|labels?|annotations?|masks?|instances( default| txt)?|upload"
)


@cache
def _get_label_file_adapter() -> TypeAdapter[LabelFile]:
    return TypeAdapter(LabelFile)


def write_reference(
    layout: DatasetLayout, directory: Path, sequence: str | None, progress: ProgressCallback
) -> ReferenceContents:
    """Write the labels of `layout` into the new `directory`. `sequence` renames the only sequence."""
    if sequence and len(layout.labeled_sequences) > 1:
        raise InputError(
            f"{layout.root.name} holds {len(layout.labeled_sequences)} sequences, so it cannot be given one name"
        )
    directory.mkdir()
    classes: Counter[str] = Counter()
    formats, has_masks = set(), False
    for index, label_sources in enumerate(layout.labeled_sequences):
        progress(f"Reading {label_sources.names[0]}", index, len(layout.labeled_sequences))
        file = read_sequence(layout, label_sources)
        (directory / f"{index}.json").write_bytes(
            _get_label_file_adapter().dump_json(replace(file, frames=file.frames and list(file.frames)))
        )
        classes.update(
            normalize_name(label.class_name)
            for label in file.labels
            if label.class_name != IGNORE and not label.switched_off
        )
        formats.add(file.format)
        has_masks |= is_segmentation(file)
    return ReferenceContents(
        sequences=[(sequence,) if sequence else label_sources.names for label_sources in layout.labeled_sequences],
        classes=dict(classes.most_common(_MAX_CLASSES)),
        formats=sorted(formats),
        has_masks=has_masks,
        names_sequences=bool(sequence) or not is_unnamed(layout),
        seqmaps=layout.sequence_lists,
    )


def is_unnamed(layout: DatasetLayout) -> bool:
    """Return whether `layout` has one sequence, and neither its labels nor its path give it a name."""
    if len(layout.labeled_sequences) != 1:
        return False
    source = layout.labeled_sequences[0].sources[0]
    parts = [layout.root.stem, *(Path(part).stem for part in source.path.relative_to(layout.root).parts)]
    return all(_GENERIC_NAME.fullmatch(normalize_name(name)) for name in (*source.names, *parts))


def open_reference(app_context: AppContext, reference: Reference, sequence: str | None = None) -> DatasetLayout:
    """Return a layout that reads `reference` lazily. `sequence` renames its only sequence."""
    contents, root = ReferenceContents.model_validate(reference.contents), Path(reference.name)

    if sequence and len(contents.sequences) > 1:
        raise InputError(f"{reference.name} holds {len(contents.sequences)} sequences, so it cannot be given one name")

    def read_label_file(index: int) -> LabelFile:
        return _get_label_file_adapter().validate_json(
            app_context.fetch_file(f"{reference.directory}/{index}.json").read_bytes()
        )

    sequences = [(sequence,)] if sequence else contents.sequences
    labeled_sequences = [
        SequenceLabelSources(names, [LabelSource(root, "", partial(read_label_file, index))])
        for index, names in enumerate(sequences)
    ]
    return DatasetLayout(root, labeled_sequences=labeled_sequences, sequence_lists=contents.seqmaps)
