"""Adds and renames classes."""

from sqlalchemy import update
from sqlalchemy.orm import Session

from maskloop_server.db.models.projects import ObjectClass, Project
from maskloop_server.projects.service import assign_class_numbers, increment_sequence_revisions


def lock_classes(session: Session, project: Project) -> None:
    """Lock the project and all its sequences until the transaction ends, and reload `project.classes`."""
    session.execute(update(Project).filter_by(id=project.id).values(name=Project.name))
    increment_sequence_revisions(session, project.id)
    session.expire_all()


def resolve_class_name(project: Project, name: str, renamed_class: ObjectClass | None) -> tuple[str, int]:
    """Return the validated name and the number of a new class, or of `renamed_class` under that name.

    A renamed class changes its number only to or from that of car or pedestrian.
    """
    other_numbers = {
        object_class.name: object_class.number for object_class in project.classes if object_class is not renamed_class
    }
    reserved_numbers = other_numbers | ({name.strip(): renamed_class.number} if renamed_class else {})
    return assign_class_numbers([*other_numbers, name], reserved_numbers).popitem()


def add_or_rename_class(session: Session, project: Project, name: str, renamed_id: int | None = None) -> ObjectClass:
    """Add a class, or rename the class `renamed_id`."""
    lock_classes(session, project)
    renamed_class = None if renamed_id is None else project.get_class(renamed_id)
    object_class = renamed_class or ObjectClass(project_id=project.id)
    object_class.name, object_class.number = resolve_class_name(project, name, renamed_class)
    session.add(object_class)
    session.flush()
    return object_class
