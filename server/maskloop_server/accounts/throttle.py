"""Rate-limited password verification."""

from datetime import timedelta

from sqlalchemy import delete, func, select

from maskloop_server.accounts.passwords import verify_password
from maskloop_server.accounts.users import casefold_user_name, find_user
from maskloop_server.context import AppContext
from maskloop_server.core.errors import ThrottledError
from maskloop_server.db.base import get_utc_now
from maskloop_server.db.models.accounts import LoginAttempt, User

_WINDOW_MINUTES = 10
# These limit failed attempts per window. Many users can share an address, and one client must not lock a user out.
_LIMIT_PER_NAME_AND_ADDRESS = 10
_LIMIT_PER_NAME = 50
_LIMIT_PER_ADDRESS = 200


def check_password(app_context: AppContext, name: str, password: str, client_address: str) -> User | None:
    """Return the user `name` if `password` is correct, else None. Raise `ThrottledError` above the rate limits."""
    same_name, same_address = (
        LoginAttempt.folded_name == casefold_user_name(name),
        LoginAttempt.client_address == client_address,
    )
    # The attempt is recorded before it is verified, so that concurrent attempts count too.
    with app_context.begin_transaction() as session:
        session.execute(
            delete(LoginAttempt).where(LoginAttempt.created_at < get_utc_now() - timedelta(minutes=_WINDOW_MINUTES))
        )
        session.add(attempt := LoginAttempt(folded_name=casefold_user_name(name), client_address=client_address))
    with app_context.begin_transaction() as session:
        limits = {
            same_name & same_address: _LIMIT_PER_NAME_AND_ADDRESS,
            same_name: _LIMIT_PER_NAME,
            same_address: _LIMIT_PER_ADDRESS,
        }
        counts = session.execute(
            select(*(func.count().filter(condition) for condition in limits)).select_from(LoginAttempt)
        ).one()
        is_throttled = any(count > limit for count, limit in zip(counts, limits.values(), strict=True))
        if is_throttled:  # A throttled attempt does not extend the lockout.
            session.execute(delete(LoginAttempt).filter_by(id=attempt.id))
        user = find_user(session, name)
    if is_throttled:
        raise ThrottledError(f"Too many wrong passwords. Try again in {_WINDOW_MINUTES} minutes")
    if not verify_password(password, user.password_hash if user else None):
        return None
    with app_context.begin_transaction() as session:
        session.execute(delete(LoginAttempt).where(same_name, same_address))
    return user
