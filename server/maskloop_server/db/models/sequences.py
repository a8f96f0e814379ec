"""The tables of sequences, their frames and the users who have them open."""

from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey, Index, String, Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from maskloop.masks.mask import Mask
from maskloop_server.db.base import NEVER_REUSE_IDS, Base, FileKey

Split = Literal["train", "val"]


class Sequence(Base):
    __tablename__ = "sequences"
    __table_args__ = (UniqueConstraint("project_id", "name"), NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"))
    name: Mapped[str]
    width: Mapped[int]
    height: Mapped[int]
    frame_count: Mapped[int]
    frames_directory: Mapped[FileKey] = mapped_column("folder")
    # It holds the frames at their original bit depth, if that exceeds 8 bits.
    originals_directory: Mapped[FileKey | None] = mapped_column(info={"holds_file": True})
    # This is a pixel's displayed width / height.
    pixel_aspect: Mapped[float] = mapped_column(default=1.0, server_default="1")
    frame_rate: Mapped[float | None]
    # This is the frame count of the source video, before sampling.
    video_frame_count: Mapped[int | None] = mapped_column("video_frames")
    split: Mapped[Split] = mapped_column(String, default="train")
    # An archived sequence is not edited, queued, counted or exported.
    archived: Mapped[bool] = mapped_column(default=False)
    assignee_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    # Every write increments it. The version columns of the sequence's rows hold its past values.
    revision: Mapped[int] = mapped_column(default=0)

    @property
    def image_version(self) -> str:
        """A cache key for the frames that, unlike `id`, is unique across installations."""
        return self.frames_directory.rpartition("/")[2]

    def decode_mask(self, rle: str) -> Mask:
        return Mask(self.height, self.width, rle)

    def compute_mask_distance(self, rle: str, other_rle: str) -> float:
        """Return 1 - IoU of the masks `rle` and `other_rle`, or 0 if both are empty."""
        return 0.0 if rle == other_rle else 1 - self.decode_mask(rle).iou(self.decode_mask(other_rle))


class Frame(Base):
    __tablename__ = "frames"
    __table_args__ = (Index(None, "sequence_id", "revision"),)

    sequence_id: Mapped[int] = mapped_column(ForeignKey("sequences.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    file: Mapped[str]
    revision: Mapped[int] = mapped_column(default=0)  # This is the revision of the frame's last change.
    ignore_rle: Mapped[str | None] = mapped_column(Text)
    ignore_version: Mapped[int] = mapped_column(default=0)
    labeled: Mapped[bool | None]  # An import or a lead sets it. See `annotations.coverage`.


class Presence(Base):
    __tablename__ = "presences"

    stream: Mapped[str] = mapped_column(primary_key=True)
    sequence_id: Mapped[int] = mapped_column(ForeignKey("sequences.id", ondelete="CASCADE"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    seen_at: Mapped[datetime]
