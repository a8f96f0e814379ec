"""The table of detections that tracking runs have consumed."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from maskloop_server.db.base import Base


class LinkedDetection(Base):
    """A detection that a run has processed. The detection is kept, so that undoing the run makes it untracked again."""

    __tablename__ = "linked_detections"

    detection_id: Mapped[int] = mapped_column(ForeignKey("detections.id", ondelete="CASCADE"), primary_key=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("prelabel_runs.id", ondelete="CASCADE"), primary_key=True)
