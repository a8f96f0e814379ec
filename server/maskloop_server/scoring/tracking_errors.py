"""Collection of false negatives, false positives and identity switches, with the data to display them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import insert
from sqlalchemy.orm import Session

from maskloop.labels import IGNORE, Label, LabelFile
from maskloop.metrics import MetricAccumulator, TrackingError
from maskloop_server.db.models.scoring import Score, TrackingErrorRecord
from maskloop_server.db.models.sequences import Sequence

MAX_TRACKING_ERRORS = 100_000  # The limit is per kind and score.


class ScoringPair(NamedTuple):
    name: str
    truth: LabelFile
    results: LabelFile
    sequence: Sequence | None  # This is the project's sequence, which supplies the frames.
    map_frame_number: Callable[[int], int | None]  # It maps a frame number of the files to that of `sequence`.
    is_project: bool  # If set, `results` are the project's, and each label's `line` is its track id.


@dataclass
class ScoringResult:
    score: Score
    errors_by_kind: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def add_to_session(self, session: Session) -> int:
        session.add(self.score)
        session.flush()
        for rows in self.errors_by_kind.values():
            session.execute(insert(TrackingErrorRecord), [row | {"score_id": self.score.id} for row in rows])
        return self.score.id


def collect_tracking_errors(
    scoring_result: ScoringResult, pair: ScoringPair, accumulators: dict[str, MetricAccumulator], use_boxes: bool
) -> None:
    labels = [label for file in (pair.truth, pair.results) for label in file.labels if label.class_name != IGNORE]
    label_size = pair.truth.size or next(
        ((label.mask.height, label.mask.width) for label in labels if label.mask), None
    )
    sequence = pair.sequence
    if sequence and label_size not in (None, (sequence.height, sequence.width)):
        sequence = None  # This is another sequence of the same name, whose frames would mislead.
    rects = [label.effective_box.to_pixel_rect() for label in labels] if not (sequence or label_size) else []
    extent = max((box.y1 for box in rects), default=1), max((box.x1 for box in rects), default=1)
    height, width = (sequence.height, sequence.width) if sequence else label_size or extent

    def map_frame(frame: int) -> int | None:
        return pair.map_frame_number(frame) if sequence else None

    def serialize_label(label: Label | None) -> dict[str, Any] | None:
        if label is None:
            return None
        frame, rle = map_frame(label.frame), label.mask.rle if label.mask and not use_boxes else None
        box = label.mask.bounds() if label.mask and not use_boxes else label.effective_box
        return {"track": label.track, "frame": label.frame if frame is None else frame, "box": box, "rle": rle}

    def build_details(error: TrackingError) -> dict[str, Any]:
        frame, result = map_frame(error.frame), error.result
        return {
            "frame": error.frame if frame is None else frame,
            "height": height,
            "width": width,
            "sequence_id": sequence.id if sequence and frame is not None else None,
            "track_id": result.line if result and pair.is_project else None,
            "truth": serialize_label(error.truth),
            "result": serialize_label(result),
            "earlier": serialize_label(error.previous_result),
        }

    for name, accumulator in accumulators.items():
        for error in accumulator.mistakes:
            if len(rows := scoring_result.errors_by_kind.setdefault(error.kind, [])) < MAX_TRACKING_ERRORS:
                rows.append(
                    {
                        "kind": error.kind,
                        "sequence_name": pair.name,
                        "class_name": name,
                        "details": build_details(error),
                    }
                )
