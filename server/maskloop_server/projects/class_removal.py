"""Removes a class, and moves its tracks, detections and edit-log snapshots into another class.

This is administration, not an edit: it bypasses `Changeset`, so it changes no review state and works on archived
sequences. The log's track snapshots are rewritten with the rows, so every edit that could be undone still can be.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from maskloop.errors import InputError
from maskloop_server.core.errors import ConflictError
from maskloop_server.core.types import MAX_INT32
from maskloop_server.db.models.edits import Change
from maskloop_server.db.models.projects import ObjectClass, Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import DetectionRecord, Track
from maskloop_server.projects.classes import lock_classes

TrackLabel = tuple[int, int]  # A class id and a track number.


@dataclass
class SequenceRelabelPlan:
    """The tracks of one sequence, their log entries, and the new value of each label that changes."""

    sequence: Sequence
    tracks: list[Track] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    new_labels: dict[TrackLabel, TrackLabel] = field(default_factory=dict)


@dataclass
class ClassRemovalPlan:
    target: ObjectClass
    sequences: list[SequenceRelabelPlan]


def remove_class(session: Session, project: Project, class_id: int, into_id: int | None) -> None:
    """Remove the class `class_id`. Without `into_id`, it must have no tracks, and its detections are deleted."""
    lock_classes(session, project)
    removed_class = project.get_class(class_id)
    plan = plan_removal(session, project, removed_class, into_id)
    for sequence_plan in plan.sequences:
        _apply_plan(session, sequence_plan, plan.target.id)
    if into_id is None:
        session.execute(delete(DetectionRecord).filter_by(class_id=removed_class.id))
    else:
        session.execute(update(DetectionRecord).filter_by(class_id=removed_class.id).values(class_id=into_id))
    session.execute(delete(ObjectClass).filter_by(id=removed_class.id))


def plan_removal(
    session: Session, project: Project, removed_class: ObjectClass, into_id: int | None
) -> ClassRemovalPlan:
    """Validate the removal and compute its new labels, without writing anything."""
    other_classes = {
        object_class.id: object_class for object_class in project.classes if object_class is not removed_class
    }
    if not other_classes:
        raise ConflictError(
            f"The class {removed_class.name} is the project's only one, and a project needs at least one class"
        )
    if into_id is not None and into_id not in other_classes:
        raise InputError(
            f"`into` is {into_id}, but must be the id of another class of the project: {list(other_classes)}"
        )
    target = other_classes[into_id or min(other_classes)]
    plans = _load_sequences(session, project.id)
    if into_id is None:
        _check_class_unused(plans, removed_class, is_target_ambiguous=len(other_classes) > 1)
    for plan in plans:
        plan.new_labels = _assign_labels(plan, removed_class.id, target.id)
    return ClassRemovalPlan(target, [plan for plan in plans if plan.new_labels])


def _load_sequences(session: Session, project_id: int) -> list[SequenceRelabelPlan]:
    sequences = select(Sequence).filter_by(project_id=project_id).order_by(Sequence.name)
    plans = {sequence.id: SequenceRelabelPlan(sequence) for sequence in session.scalars(sequences)}
    in_project = Track.sequence_id.in_(select(Sequence.id).filter_by(project_id=project_id))
    for track in session.scalars(select(Track).where(in_project).order_by(Track.number)):
        plans[track.sequence_id].tracks.append(track)
    track_changes = select(Track.sequence_id, Change).join_from(Track, Change).where(in_project, Change.frame.is_(None))
    for sequence_id, change in session.execute(track_changes):
        plans[sequence_id].changes.append(change)
    return list(plans.values())


def _check_class_unused(
    plans: list[SequenceRelabelPlan], removed_class: ObjectClass, *, is_target_ambiguous: bool
) -> None:
    active_track_count = sum(
        track.class_id == removed_class.id and not track.removed for plan in plans for track in plan.tracks
    )
    if active_track_count:
        raise ConflictError(
            f"The class {removed_class.name} has {active_track_count} tracks. Choose the class that they move into"
        )
    logged_class_ids = {label[0] for plan in plans for change in plan.changes for label in _get_labels(change)}
    if is_target_ambiguous and removed_class.id in logged_class_ids:
        raise ConflictError(
            f"The class {removed_class.name} had tracks that an undo can bring back. "
            "Choose the class that they move into"
        )


def _get_labels(change: Change) -> list[TrackLabel]:
    return [(snapshot["class_id"], snapshot["number"]) for snapshot in (change.before, change.after) if snapshot]


def _assign_labels(plan: SequenceRelabelPlan, removed_id: int, target_id: int) -> dict[TrackLabel, TrackLabel]:
    """Map the labels of class `removed_id` into class `target_id`, so that no two tracks share one at any revision.

    Where both classes have used a number, a live track keeps it, and the target class's takes precedence.
    """
    track_ids_by_label: dict[TrackLabel, set[int | None]] = defaultdict(set)
    for track in plan.tracks:
        track_ids_by_label[track.class_id, track.number].add(track.id)
    for change in plan.changes:
        for label in _get_labels(change):
            track_ids_by_label[label].add(change.track_id)
    active_labels = {(track.class_id, track.number) for track in plan.tracks if not track.removed}
    max_number = max((number for _, number in track_ids_by_label), default=0)
    sources = [label for label in track_ids_by_label if label[0] == removed_id]
    new_labels = {}
    for source in sorted(sources, key=lambda label: (label not in active_labels, label)):
        target = new_labels[source] = (target_id, source[1])
        if target in track_ids_by_label and len(track_ids_by_label[source] | track_ids_by_label[target]) > 1:
            if max_number == MAX_INT32:
                raise ConflictError(f"Sequence {plan.sequence.name} has no track number left after {MAX_INT32}")
            max_number += 1
            renumbered = target if source in active_labels and target not in active_labels else source
            new_labels[renumbered] = (target_id, max_number)
    return new_labels


def _apply_plan(session: Session, plan: SequenceRelabelPlan, target_id: int) -> None:
    def relabel_snapshot(snapshot: dict[str, Any] | None) -> dict[str, Any] | None:
        if snapshot is None or (label := plan.new_labels.get((snapshot["class_id"], snapshot["number"]))) is None:
            return snapshot
        return snapshot | {"class_id": label[0], "number": label[1]}

    for track in plan.tracks:
        if label := plan.new_labels.get((track.class_id, track.number)):
            (track.class_id, track.number), track.revision = label, plan.sequence.revision
    for change in plan.changes:
        change.before, change.after = relabel_snapshot(change.before), relabel_snapshot(change.after)
    # New tracks are numbered after the highest row, so a removed row reserves the numbers that only the log holds.
    max_number = max(number for _, number in plan.new_labels.values())
    if max_number > max(track.number for track in plan.tracks):
        session.add(Track(sequence_id=plan.sequence.id, class_id=target_id, number=max_number, removed=True))
