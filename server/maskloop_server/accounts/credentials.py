"""Sessions and API tokens."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import Engine, bindparam, delete
from sqlalchemy.orm import Session

from maskloop_server.accounts.principal import USER_ROLES_QUERY, Principal, build_principal
from maskloop_server.core.validation import validate_name
from maskloop_server.db.base import get_utc_now
from maskloop_server.db.models.accounts import Credential, User

SESSION_LIFETIME = timedelta(days=14)
# The query is built once, because every request runs it.
_CREDENTIAL_OWNER_QUERY = USER_ROLES_QUERY.join(Credential, Credential.user_id == User.id).where(
    Credential.digest == bindparam("digest"),
    Credential.expires_at.is_(None) | (Credential.expires_at > bindparam("now")),
)


def generate_secret() -> str:
    return secrets.token_urlsafe(32)


def hash_secret(secret: str) -> str:
    """Return the SHA-256 digest of `secret`. A fast hash is sufficient, because secrets are long and random."""
    return hashlib.sha256(secret.encode()).hexdigest()


def start_session(session: Session, user_id: int) -> str:
    session.execute(delete(Credential).where(Credential.expires_at < get_utc_now()))
    secret, expires_at = generate_secret(), get_utc_now() + SESSION_LIFETIME
    session.add(
        Credential(user_id=user_id, kind="session", digest=hash_secret(secret), label="", expires_at=expires_at)
    )
    return secret


def create_token(session: Session, user_id: int, label: str) -> tuple[Credential, str]:
    secret = f"maskloop_{generate_secret()}"
    token = Credential(user_id=user_id, kind="token", digest=hash_secret(secret), label=validate_name(label, "token"))
    session.add(token)
    session.flush()
    return token, secret


def authenticate_token(engine: Engine, secret: str) -> Principal | None:
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        return build_principal(
            connection.execute(_CREDENTIAL_OWNER_QUERY, {"digest": hash_secret(secret), "now": get_utc_now()}).all()
        )
