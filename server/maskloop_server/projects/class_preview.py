"""Computes which exported ids a change to the classes would alter, so that the lead is warned before making it."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from maskloop.errors import InputError
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import DetectionRecord, Track
from maskloop_server.projects.class_removal import plan_removal
from maskloop_server.projects.classes import resolve_class_name
from maskloop_server.projects.schemas import ClassChange, ClassChangePreview, ClassIdChange, ClassIds


def preview_class_change(session: Session, project: Project, change: ClassChange) -> ClassChangePreview:
    """Return the effects of `change` without applying it. Raise the errors that applying it would raise."""
    changed_class = None if change.class_id is None else project.get_class(change.class_id)
    preview = ClassChangePreview(id_changes=[], renumbered_track_count=0, deleted_detection_count=0)
    old_numbers = sorted(object_class.number for object_class in project.classes)
    new_numbers = {object_class.id: object_class.number for object_class in project.classes}
    if change.name is not None:
        new_numbers[changed_class.id if changed_class else -1] = resolve_class_name(
            project, change.name, changed_class
        )[1]
    elif changed_class is not None:
        plan = plan_removal(session, project, changed_class, change.into)
        new_numbers[changed_class.id] = plan.target.number
        preview.renumbered_track_count = sum(
            sequence_plan.new_labels[changed_class.id, track.number][1] != track.number
            for sequence_plan in plan.sequences
            for track in sequence_plan.tracks
            if track.class_id == changed_class.id and not track.removed
        )
        if change.into is None:
            detection_count_query = select(func.count(DetectionRecord.id)).filter_by(class_id=changed_class.id)
            preview.deleted_detection_count = session.execute(detection_count_query).scalar_one()
    else:
        raise InputError("A class change needs `name`, `class_id` or both")

    active_tracks_query = select(Track.class_id, func.count()).join(Sequence).where(Sequence.project_id == project.id)
    track_counts = dict(session.execute(active_tracks_query.where(~Track.removed).group_by(Track.class_id)).all())
    remaining_numbers = sorted(set(new_numbers.values()))
    for object_class in project.classes:
        before = ClassIds(number=object_class.number, yolo_index=old_numbers.index(object_class.number))
        after = ClassIds(
            number=new_numbers[object_class.id], yolo_index=remaining_numbers.index(new_numbers[object_class.id])
        )
        track_count, is_renamed = (
            track_counts.get(object_class.id, 0),
            object_class is changed_class and change.name is not None,
        )
        if before != after and (track_count or is_renamed):
            preview.id_changes.append(
                ClassIdChange(name=object_class.name, track_count=track_count, before=before, after=after)
            )
    return preview
