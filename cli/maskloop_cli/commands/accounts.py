"""Account commands, which require no password because their caller already has access to the database."""

from typing import Annotated, Literal

import typer

from maskloop_cli.terminal import JsonOption, ProjectNameArgument, print_json, print_table

UserNameArgument = Annotated[str, typer.Argument(metavar="USER", help="The name that they sign in with.")]


def print_users(as_json: JsonOption = False) -> None:
    """List the accounts and their roles."""
    from maskloop_cli.context import open_app_context
    from maskloop_server.accounts.users import list_users

    with open_app_context().begin_transaction() as session:
        users = list_users(session)
    if as_json:
        return print_json(users)
    rows = (
        [user.name, "owner" if user.is_owner else ", ".join(f"{role} of {name}" for name, role in user.roles.items())]
        for user in users
    )
    print_table(["Name", "Roles"], rows, left_aligned_columns=(0, 1))


def print_invitation_link(
    project: ProjectNameArgument,
    role: Literal["annotator", "reviewer", "lead"] = "annotator",
    uses: Annotated[int, typer.Option(min=1, max=1000, help="How many people it lets in.")] = 1,
) -> None:
    """Print a link that lets people into a project, for seven days."""
    from maskloop_cli.context import open_app_context
    from maskloop_server.accounts.account_tokens import create_invitation_link
    from maskloop_server.projects.service import get_project_by_name

    app_context = open_app_context()
    with app_context.begin_transaction() as session:
        path = create_invitation_link(session, get_project_by_name(session, project).id, role, uses, None)
    print(app_context.settings.base_url + path)


def print_reset_link(user: UserNameArgument) -> None:
    """Print a link with which one person chooses a new password, within a day."""
    from maskloop_cli.context import open_app_context
    from maskloop_server.accounts.account_tokens import create_reset_link
    from maskloop_server.accounts.users import get_user_by_name

    app_context = open_app_context()
    with app_context.begin_transaction() as session:
        path = create_reset_link(session, get_user_by_name(session, user).id, None)
    print(app_context.settings.base_url + path)


def print_new_token(
    user: UserNameArgument, label: Annotated[str, typer.Option(help="What it is for.")] = "command line"
) -> None:
    """Print a new API token. Its owner can revoke it in the browser."""
    from maskloop_cli.context import open_app_context
    from maskloop_server.accounts.credentials import create_token
    from maskloop_server.accounts.users import get_user_by_name

    with open_app_context().begin_transaction() as session:
        _, secret = create_token(session, get_user_by_name(session, user).id, label)
    print(secret)
