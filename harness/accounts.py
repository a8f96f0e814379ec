"""Accounts that are created directly in the database, for tests that do not cover signing in."""

from functools import cache

from maskloop_server.accounts.credentials import start_session
from maskloop_server.accounts.passwords import hash_password
from maskloop_server.accounts.users import create_user, find_user
from maskloop_server.api.authentication import SESSION_COOKIE
from maskloop_server.db.models.accounts import Membership

PASSWORD = "correct horse"
_hash_password_cached = cache(hash_password)


def create_session_cookies(app_context, name="owner", roles=None):
    """Return the cookies of a new session for the user `name`, who is created if missing.

    `roles` maps project ids to roles. If it is None, a newly created user is the installation's owner.
    """
    with app_context.begin_transaction() as session:
        user = find_user(session, name) or create_user(
            session, name, _hash_password_cached(PASSWORD), is_owner=roles is None
        )
        for project_id, role in (roles or {}).items():
            session.merge(Membership(user_id=user.id, project_id=project_id, role=role))
        return {SESSION_COOKIE: start_session(session, user.id)}
