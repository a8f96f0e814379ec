"""The tables of users, memberships, credentials, account tokens and login attempts."""

from datetime import datetime
from typing import Literal

from sqlalchemy import ColumnElement, ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

from maskloop_server.db.base import NEVER_REUSE_IDS, Base, get_utc_now

Role = Literal["annotator", "reviewer", "lead"]  # Each role includes the permissions of those before it.
CredentialKind = Literal["session", "token"]
AccountTokenKind = Literal["first", "invitation", "reset"]


class User(Base):
    __tablename__ = "users"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    folded_name: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str]
    # The owner leads every project, including those created by the CLI.
    is_owner: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)


class Membership(Base):
    __tablename__ = "memberships"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True)
    role: Mapped[Role] = mapped_column(String)


class Credential(Base):
    """A browser session or an API token. Only the digest of its secret is stored."""

    __tablename__ = "credentials"
    __table_args__ = (NEVER_REUSE_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    kind: Mapped[CredentialKind] = mapped_column(String)
    digest: Mapped[str] = mapped_column(unique=True)
    label: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    expires_at: Mapped[datetime | None]


class AccountToken(Base):
    """The token of a link that creates the owner, invites users to a project, or resets one user's password."""

    __tablename__ = "links"
    __table_args__ = (NEVER_REUSE_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[AccountTokenKind] = mapped_column(String)
    digest: Mapped[str] = mapped_column(unique=True)
    remaining_uses: Mapped[int] = mapped_column("uses_left")
    expires_at: Mapped[datetime]
    # It is None if the CLI created the token.
    creator_id: Mapped[int | None] = mapped_column("maker_id", ForeignKey("users.id"))
    project_id: Mapped[int | None] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"))
    role: Mapped[Role | None] = mapped_column(String)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))

    @classmethod
    def is_redeemable(cls) -> ColumnElement[bool]:
        return (cls.remaining_uses > 0) & (cls.expires_at > get_utc_now())


class LoginAttempt(Base):
    """A password attempt that failed or is still being verified."""

    __tablename__ = "attempts"

    id: Mapped[int] = mapped_column(primary_key=True)
    folded_name: Mapped[str]
    client_address: Mapped[str] = mapped_column("address")
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now, index=True)
