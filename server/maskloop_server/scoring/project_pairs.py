"""Pairing of a project's sequences with a reference's, on the frames that are labeled in both."""

from collections.abc import Iterator
from collections.abc import Sequence as SequenceOf

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop.datasets.class_mapping import rename_classes
from maskloop.datasets.layout import DatasetLayout, SequenceLabelSources
from maskloop.datasets.sequence_names import index_by_name
from maskloop.errors import InputError, format_name_list
from maskloop.labels import Label, LabelFile, normalize_name
from maskloop.metrics.evaluation import SequencePair, match_classes
from maskloop.metrics.frame_numbering import AlignmentTarget, find_numbering, renumber_frames
from maskloop.metrics.frame_selection import select_scored_frames
from maskloop.progress import ProgressCallback
from maskloop_server.annotations.sequences import list_frame_numbers
from maskloop_server.annotations.tracks import list_tracks
from maskloop_server.context import AppContext
from maskloop_server.db.models.projects import ObjectClass
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.exports.clips import read_clip
from maskloop_server.exports.schemas import ExportReport
from maskloop_server.scoring.schemas import NewScore
from maskloop_server.scoring.tracking_errors import ScoringPair

SEQUENCE_NAME_HINT = 'if the reference is misnamed, say which sequence it labels under "Sequence"'


def read_project_pairs(
    app_context: AppContext,
    session: Session,
    sequences: list[Sequence],
    reference_layout: DatasetLayout,
    is_named: bool,
    request: NewScore,
    use_boxes: bool,
    notes: list[str],
    progress: ProgressCallback,
) -> Iterator[ScoringPair]:
    """Yield the aligned pair of each of `sequences` that has reference labels, and append to `notes`.

    `is_named` is False if the reference is a single file, such as `gt.txt`, that names no sequence.
    """
    matches = _match_sequences(sequences, reference_layout, is_named)
    if len(matches) < len(reference_layout.labeled_sequences):
        notes.append(
            f"The project has {len(matches)} of the reference's {len(reference_layout.labeled_sequences)} sequences."
        )
    classes = session.scalars(select(ObjectClass).filter_by(project_id=sequences[0].project_id)).all()
    class_names = {object_class.id: object_class.name for object_class in classes}
    names_by_number = {str(object_class.number): object_class.name for object_class in classes}
    for name in (*request.class_map, *class_names.values()):
        names_by_number.pop(name, None)

    def read_aligned_pairs() -> Iterator[SequencePair]:
        scored_count = 0
        for index, (sequence, label_sources) in enumerate(matches):
            progress(f"Scoring {sequence.name}", index, len(matches))
            results = _read_results(app_context, session, sequence, class_names, use_boxes)
            if not results.frames:
                notes.append(f"{sequence.name}: Left out, since none of its frames is labelled.")
                continue
            sequence_notes: list[str] = []
            truth = rename_classes(label_sources.sources[0].read(), names_by_number)
            _check_frame_size(truth, sequence)
            target = build_numbering_target(sequence, list_frame_numbers(session, sequence), results.labels)
            truth = renumber_frames(truth, find_numbering(truth, target, sequence_notes).get_frame)
            files = select_scored_frames(truth, results, request.frames, sequence_notes, trims_continued_tracks=True)
            notes.extend(f"{sequence.name}: {note}" for note in sequence_notes)
            scored_count += 1
            yield SequencePair(sequence.name, *files)
        if not scored_count:
            raise InputError(
                f"No frame of {format_name_list([sequence.name for sequence, _ in matches])} is labelled yet"
            )

    sequences_by_name = {sequence.name: sequence for sequence in sequences}
    for pair in match_classes(read_aligned_pairs(), len(matches), request.class_map, notes):
        yield ScoringPair(*pair, sequences_by_name[pair.name], lambda frame: frame, is_project=True)


def build_numbering_target(sequence: Sequence, frames: list[int], labels: SequenceOf[Label] = ()) -> AlignmentTarget:
    return AlignmentTarget(
        sequence.name, frames, labels, sequence.video_frame_count is not None, sequence.video_frame_count
    )


def _match_sequences(
    sequences: list[Sequence], reference_layout: DatasetLayout, is_named: bool
) -> list[tuple[Sequence, SequenceLabelSources]]:
    labels_by_name = index_by_name((sources.names, sources) for sources in reference_layout.labeled_sequences)
    if matches := [
        (sequence, labels_by_name[normalize_name(sequence.name)])
        for sequence in sequences
        if normalize_name(sequence.name) in labels_by_name
    ]:
        return matches
    if not is_named and len(sequences) == 1:
        return [(sequences[0], reference_layout.labeled_sequences[0])]
    reference_names = [sources.names[0] for sources in reference_layout.labeled_sequences]
    raise InputError(
        f"The reference is of {format_name_list(reference_names)}, but the project has "
        f"{format_name_list([sequence.name for sequence in sequences]) or 'no sequence'}"
        + (f"; {SEQUENCE_NAME_HINT}" if len(reference_layout.labeled_sequences) == 1 else "")
    )


def _read_results(
    app_context: AppContext, session: Session, sequence: Sequence, class_names: dict[int, str], use_boxes: bool
) -> LabelFile:
    """Return the tracked objects on the labelled frames, with the ids that the editor shows."""
    clip = read_clip(app_context, session, sequence, "all", ExportReport())
    tracks = {(class_names[track.class_id], track.number): track for track in list_tracks(session, sequence)}
    labels = [
        label._replace(track=track.exported_id or track.number, line=track.id)
        for label in clip.labels
        if label.track is not None and (use_boxes or (label.mask and not label.mask.is_empty))
        for track in [tracks[label.class_name, label.track]]
    ]
    return LabelFile("the project", "", labels, frames=clip.frames, source_frames=clip.frames, line_word="track")


def _check_frame_size(truth: LabelFile, sequence: Sequence) -> None:
    size = truth.size or next(((label.mask.height, label.mask.width) for label in truth.labels if label.mask), None)
    if size and size != (sequence.height, sequence.width):
        raise InputError(
            f"{truth.name} labels frames of {size[1]}x{size[0]}, but those of {sequence.name} are "
            f"{sequence.width}x{sequence.height}"
        )
