"""The routes for a project's members and invitations."""

from fastapi import APIRouter
from sqlalchemy import delete

from maskloop_server.accounts import account_tokens, members
from maskloop_server.accounts.principal import find_principal
from maskloop_server.accounts.schemas import CreatedLink, InvitationView, Member, NewInvitation, NewRole
from maskloop_server.api.access import LeadProjectDep, MemberProjectDep
from maskloop_server.api.dependencies import CurrentUser, SessionDep
from maskloop_server.core.errors import ForbiddenError
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.db.models.accounts import AccountToken

router = APIRouter(prefix="/projects/{project_id}", tags=["members"])


@router.get("/members")
def list_members(session: SessionDep, project: MemberProjectDep) -> list[Member]:
    return members.list_members(session, project.id)


@router.put("/members/{user_id}", status_code=204)
def set_role(session: SessionDep, project: LeadProjectDep, user_id: NonNegativeInt32, body: NewRole) -> None:
    members.set_role(session, project.id, user_id, body.role)


@router.delete("/members/{user_id}", status_code=204)
def remove_member(session: SessionDep, project: LeadProjectDep, user_id: NonNegativeInt32) -> None:
    members.set_role(session, project.id, user_id, None)


@router.post("/members/{user_id}/reset", status_code=201)
def reset_password(
    session: SessionDep, current_user: CurrentUser, project: LeadProjectDep, user_id: NonNegativeInt32
) -> CreatedLink:
    member = find_principal(session, members.get_member(session, project.id, user_id).id)
    if member is None or not current_user.can_reset_password(member):
        raise ForbiddenError("They also work on a project that you do not lead. Ask the installation's owner")
    return CreatedLink(path=account_tokens.create_reset_link(session, user_id, current_user.id))


@router.get("/invitations")
def list_invitations(session: SessionDep, project: LeadProjectDep) -> list[InvitationView]:
    return [
        InvitationView(id=token.id, role=token.role, uses_left=token.remaining_uses, expires_at=token.expires_at)
        for token in account_tokens.list_valid_invitations(session, project.id)
    ]


@router.post("/invitations", name="invite", status_code=201)
def create_invitation(
    session: SessionDep, current_user: CurrentUser, project: LeadProjectDep, body: NewInvitation
) -> CreatedLink:
    return CreatedLink(
        path=account_tokens.create_invitation_link(session, project.id, body.role, body.uses, current_user.id)
    )


@router.delete("/invitations/{invitation_id}", status_code=204)
def revoke_invitation(session: SessionDep, project: LeadProjectDep, invitation_id: NonNegativeInt32) -> None:
    session.execute(delete(AccountToken).filter_by(id=invitation_id, project_id=project.id))
