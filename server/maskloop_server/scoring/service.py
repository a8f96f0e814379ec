"""Scoring of a project, or of uploaded results, against a reference."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from sqlalchemy.orm import Session

from maskloop.datasets.layout import DatasetLayout
from maskloop.errors import InputError
from maskloop.labels import normalize_name
from maskloop.metrics import MetricAccumulator, accumulate_metrics
from maskloop.metrics.evaluation import SequencePair, build_report, is_mot20, read_sequence_pairs
from maskloop.metrics.frame_numbering import find_numbering
from maskloop.progress import ProgressCallback
from maskloop_server.annotations.sequences import list_active_sequences, list_frame_numbers
from maskloop_server.context import AppContext
from maskloop_server.db.models.scoring import Reference, Score
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.scoring.project_pairs import SEQUENCE_NAME_HINT, build_numbering_target, read_project_pairs
from maskloop_server.scoring.references import is_unnamed, open_reference
from maskloop_server.scoring.schemas import NewScore, ReferenceContents
from maskloop_server.scoring.tracking_errors import (
    MAX_TRACKING_ERRORS,
    ScoringPair,
    ScoringResult,
    collect_tracking_errors,
)

_MAX_NOTES = 200


def compute_score(
    app_context: AppContext,
    reference: Reference,
    results: DatasetLayout | None,
    params: NewScore,
    progress: ProgressCallback,
) -> ScoringResult:
    """Score `results`, or the project if it is None, against `reference`. Nothing is stored."""
    subject = params.name if results else None
    scoring_result = ScoringResult(
        Score(project_id=reference.project_id, reference=reference.name, subject=subject, rule=params.rule, notes=[])
    )
    contents, notes = ReferenceContents.model_validate(reference.contents), scoring_result.score.notes
    reference_layout, use_boxes = (
        open_reference(app_context, reference, params.sequence),
        params.boxes or not contents.has_masks,
    )
    is_named = contents.names_sequences or bool(params.sequence)
    accumulators_by_sequence: dict[str, dict[str, MetricAccumulator]] = {}
    with app_context.open_snapshot() as session:
        sequences = list_active_sequences(session, reference.project_id)
        if results:
            if is_named:
                _check_same_sequence(reference_layout, results, sequences)
            aligned_pairs = read_sequence_pairs(
                reference_layout, results, None, use_boxes, params.class_map, params.frames, notes, progress
            )
            pairs = _attach_sequences(session, sequences, aligned_pairs)
        else:
            pairs = read_project_pairs(
                app_context, session, sequences, reference_layout, is_named, params, use_boxes, notes, progress
            )
        for pair in pairs:
            accumulators = accumulate_metrics(
                pair.truth, pair.results, rule=params.rule, boxes=use_boxes, mot20=is_mot20(pair.name)
            )
            collect_tracking_errors(scoring_result, pair, accumulators, use_boxes)
            accumulators_by_sequence[pair.name] = {
                name: replace(accumulator, mistakes=[]) for name, accumulator in accumulators.items()
            }
    report = build_report(accumulators_by_sequence)
    scoring_result.score.combined, scoring_result.score.sequences = report["combined"], report["sequences"]
    if len(notes) > _MAX_NOTES:
        notes[_MAX_NOTES:] = [f"There are {len(notes) - _MAX_NOTES:,} more notes."]
    if any(len(rows) == MAX_TRACKING_ERRORS for rows in scoring_result.errors_by_kind.values()):
        scoring_result.score.notes.append(
            f"Only the first {MAX_TRACKING_ERRORS:,} mistakes of a kind can be looked at."
        )
    return scoring_result


def _check_same_sequence(reference_layout: DatasetLayout, results: DatasetLayout, sequences: list[Sequence]) -> None:
    """Raise `InputError` if the only sequence of `results` is named after another one than the reference's only one."""
    if len(reference_layout.labeled_sequences) != 1 or len(results.labeled_sequences) != 1 or is_unnamed(results):
        return
    (truth,), (result,) = reference_layout.labeled_sequences, results.labeled_sequences
    names = set(map(normalize_name, result.names))
    if names.intersection(map(normalize_name, truth.names)):
        return
    # A tracker's output can have any name, so only a sequence name or a different number shows a mismatch.
    are_numbers = truth.names[0].isdecimal() and result.names[0].isdecimal()
    if are_numbers or names.intersection(normalize_name(sequence.name) for sequence in sequences):
        raise InputError(
            f"The results are of sequence {result.names[0]}, but the reference is of {truth.names[0]}; "
            + SEQUENCE_NAME_HINT
        )


def _attach_sequences(
    session: Session, sequences: list[Sequence], pairs: Iterator[SequencePair]
) -> Iterator[ScoringPair]:
    """Attach to each of `pairs` the project's sequence of the same name, whose frames display the tracking errors."""
    sequences_by_name = {normalize_name(sequence.name): sequence for sequence in sequences}
    for name, truth, results in pairs:
        sequence, frame_mapping = sequences_by_name.get(normalize_name(name)), {}
        if sequence:
            frames = list_frame_numbers(session, sequence)
            labeled_frames, stored_frames = (
                {label.frame for file in (truth, results) for label in file.labels},
                set(frames),
            )
            with suppress(InputError):  # Scoring does not need the frames.
                get_frame = find_numbering(truth, build_numbering_target(sequence, frames), []).get_frame
                frame_mapping = {
                    frame: get_frame(frame) for frame in labeled_frames if get_frame(frame) in stored_frames
                }
        yield ScoringPair(name, truth, results, sequence, frame_mapping.get, is_project=False)
