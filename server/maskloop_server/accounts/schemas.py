"""The request and response schemas of accounts, links and members."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from maskloop_server.accounts.passwords import MAX_PASSWORD_LENGTH
from maskloop_server.core.schemas import RequestSchema, ResponseSchema
from maskloop_server.db.models.accounts import AccountTokenKind, Role

MAX_INVITATION_USES = 1000


Secret = Annotated[str, Field(max_length=MAX_PASSWORD_LENGTH)]


class UserSummary(ResponseSchema):
    id: int
    name: str


class Account(UserSummary):
    is_owner: bool  # The owner leads every project.
    leads_a_project: bool  # Such a user may create projects.
    roles: dict[int, Role]  # The keys are project ids.


class SignInStatus(ResponseSchema):
    account: Account | None
    has_owner: bool  # While it is false, the server prints the link that creates the owner.


class SignInRequest(RequestSchema):
    name: str
    password: Secret


class LinkSecret(RequestSchema):
    secret: Secret


class LinkView(ResponseSchema):
    kind: AccountTokenKind
    project: str | None
    project_id: int | None
    role: Role | None
    user: str | None


class JoinRequest(LinkSecret):
    name: str | None = None
    password: Secret | None = None


class PasswordChange(RequestSchema):
    password: Secret
    new_password: Secret


class NewToken(RequestSchema):
    label: str


class TokenView(ResponseSchema):
    id: int
    label: str
    created_at: datetime


class CreatedToken(TokenView):
    secret: str  # It is returned only once.


class UserView(ResponseSchema):
    name: str
    is_owner: bool
    roles: dict[str, Role]  # The keys are project names.


class Member(UserSummary):
    role: Role
    is_owner: bool


class NewRole(RequestSchema):
    role: Role


class NewInvitation(NewRole):
    uses: int = Field(1, ge=1, le=MAX_INVITATION_USES)


class InvitationView(ResponseSchema):
    id: int
    role: Role
    uses_left: int
    expires_at: datetime


class CreatedLink(ResponseSchema):
    path: str  # It is relative to the server's URL, and is returned only once.
