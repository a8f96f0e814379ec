"""The tables of projects and their classes."""

from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from maskloop_server.db.base import NEVER_REUSE_IDS, Base, get_utc_now
from maskloop_server.db.queries import build_not_found_error

EngineName = Literal["sam2", "fcn"]


class ObjectClass(Base):
    __tablename__ = "classes"
    __table_args__ = (UniqueConstraint("project_id", "number"), NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"))
    name: Mapped[str]
    number: Mapped[int]  # This is the class id in a KITTI MOTS export.


class Project(Base):
    __tablename__ = "projects"
    __table_args__ = (NEVER_REUSE_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    engine: Mapped[EngineName] = mapped_column(String)
    archived: Mapped[bool] = mapped_column(default=False)
    draft_name: Mapped[str | None]  # A draft is unlisted, and takes this name when its first import succeeds.
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    classes: Mapped[list[ObjectClass]] = relationship(order_by=ObjectClass.number, lazy="selectin")

    def get_class(self, class_id: int) -> ObjectClass:
        for object_class in self.classes:
            if object_class.id == class_id:
                return object_class
        raise build_not_found_error(ObjectClass, class_id)
