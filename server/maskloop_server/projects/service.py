"""Creates and finds projects, and numbers their classes."""

from collections.abc import Collection, Mapping

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from maskloop.errors import InputError
from maskloop.formats.sidecars import CLASS_NAMES
from maskloop.labels import IGNORE
from maskloop_server.core.errors import ConflictError, NotFoundError
from maskloop_server.core.validation import validate_name
from maskloop_server.db.models.projects import EngineName, ObjectClass, Project
from maskloop_server.db.models.sequences import Sequence

DEFAULT_CLASSES = ("car", "pedestrian")
MAX_CLASS_NUMBER = 64  # 64999 is the last whole block of ids that a 16-bit PNG holds.


def find_project(session: Session, name: str) -> Project | None:
    return session.scalar(select(Project).where(Project.name == validate_name(name, "project")))


def get_project_by_name(session: Session, name: str) -> Project:
    project = find_project(session, name)
    if project is None:
        names = select(Project.name).filter_by(draft_name=None).order_by(Project.name)
        existing_names = ", ".join(session.scalars(names)) or "none yet"
        raise NotFoundError(f"There is no project {name!r} (projects: {existing_names})")
    return project


def create_project(
    session: Session, name: str, classes: Collection[str] = DEFAULT_CLASSES, engine: EngineName = "sam2"
) -> Project:
    object_classes = [
        ObjectClass(name=class_name, number=number) for class_name, number in assign_class_numbers(classes).items()
    ]
    project = Project(name=validate_new_project_name(session, name), engine=engine, classes=object_classes)
    project.classes.sort(key=lambda object_class: object_class.number)
    session.add(project)
    session.flush()
    return project


def validate_new_project_name(session: Session, name: str) -> str:
    if find_project(session, name):
        raise ConflictError(f"There is already a project {name!r}")
    return validate_name(name, "project")


def assign_class_numbers(names: Collection[str], reserved_numbers: Mapping[str, int] | None = None) -> dict[str, int]:
    """Return the class number of each of `names`.

    Car is 1 and pedestrian is 2, in any order. Other classes count from 3 and skip the ignore class's number. A name in
    `reserved_numbers` keeps its number.
    """
    names = [validate_name(name, "class") for name in names]
    folded_names = [name.casefold() for name in names]
    if not names or len(set(folded_names)) < len(names) or IGNORE in folded_names:
        raise InputError(f"A project needs at least one class, each named once, and none named {IGNORE!r}: got {names}")
    custom_numbers = [number for number in range(1, MAX_CLASS_NUMBER + 1) if number not in CLASS_NAMES]
    fixed_numbers = {name: number for number, name in CLASS_NAMES.items()}
    if len(set(folded_names) - fixed_numbers.keys()) > len(custom_numbers):
        raise InputError(f"A project can have {len(custom_numbers)} classes besides car and pedestrian")
    fixed_numbers = {
        name.casefold(): number for name, number in (reserved_numbers or {}).items() if number in custom_numbers
    } | fixed_numbers
    unused_numbers = [number for number in custom_numbers if number not in fixed_numbers.values()]
    return {name: fixed_numbers.get(name.casefold()) or unused_numbers.pop(0) for name in names}


def increment_sequence_revisions(session: Session, project_id: int) -> None:
    """Increment the revision of every sequence in the project, which notifies open editors of a change."""
    session.execute(update(Sequence).filter_by(project_id=project_id).values(revision=Sequence.revision + 1))
