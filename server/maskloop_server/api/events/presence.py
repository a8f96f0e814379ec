"""Tracking of the users who have a sequence open. Each event stream renews one row."""

from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from maskloop_server.accounts.schemas import UserSummary
from maskloop_server.db.base import get_utc_now
from maskloop_server.db.models.accounts import User
from maskloop_server.db.models.sequences import Presence

RENEWAL_INTERVAL_SECONDS = 10


def is_present() -> ColumnElement[bool]:
    return Presence.seen_at > get_utc_now() - timedelta(seconds=3 * RENEWAL_INTERVAL_SECONDS)


def record_presence(session: Session, stream_id: str, sequence_id: int, user_id: int) -> None:
    session.merge(Presence(stream=stream_id, sequence_id=sequence_id, user_id=user_id, seen_at=get_utc_now()))


def delete_presence(session: Session, stream_id: str) -> None:
    session.execute(delete(Presence).where((Presence.stream == stream_id) | ~is_present()))


def list_present_users(session: Session, sequence_id: int) -> list[UserSummary]:
    user_ids = select(Presence.user_id).where(Presence.sequence_id == sequence_id, is_present())
    user_query = select(User.id, User.name).where(User.id.in_(user_ids)).order_by(User.folded_name)
    return [UserSummary.model_validate(row) for row in session.execute(user_query)]
