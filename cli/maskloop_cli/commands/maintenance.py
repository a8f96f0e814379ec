"""The commands that migrate, back up, restore and verify an installation."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maskloop.errors import InputError
from maskloop_cli.terminal import JsonOption, print_json, show_progress_bar

if TYPE_CHECKING:
    from maskloop_server.maintenance.verification import FileIntegrityIssues


def migrate_database() -> None:
    """Create the database's schema, or bring it up to date. Every other command updates it too."""
    from maskloop_server.context import AppContext
    from maskloop_server.core.settings import read_settings
    from maskloop_server.maintenance.cleanup import remove_abandoned_files

    remove_abandoned_files(AppContext(read_settings(), accept_new_home=True))
    print("The database is up to date.")


def back_up_installation(out: Annotated[Path, typer.Argument(help="A new zip archive.")]) -> None:
    """Save all projects, accounts and files, and verify the archive. People can keep working."""
    from maskloop_cli.context import open_app_context
    from maskloop_server.backups.service import create_backup

    with show_progress_bar() as progress:
        issues = create_backup(open_app_context(clean_up=False), out, progress)
    _report_integrity_issues(issues, f"{out} holds everything else")
    print(f"Wrote {out} ({out.stat().st_size / 1e6:,.1f} MB).")


def restore_installation(
    archive: Annotated[Path, typer.Argument(help="What `maskloop backup` wrote.")],
    allow_missing: Annotated[
        bool, typer.Option("--allow-missing", help="Restore the rest of an archive that has lost files.")
    ] = False,
) -> None:
    """Fill an empty installation from a backup, on SQLite or Postgres."""
    from maskloop_cli.context import open_app_context
    from maskloop_server.backups.archive import open_archive
    from maskloop_server.backups.service import restore_backup

    with open_archive(archive):  # An invalid archive is rejected before an installation is created.
        app_context = open_app_context(create=True, clean_up=False)
    with show_progress_bar() as progress:
        issues = restore_backup(app_context, archive, progress, allow_missing=allow_missing)
    _report_integrity_issues(issues, f"everything else in {archive} is now in the installation")
    print(f"Restored {archive}.")


def check_installation(
    remove_orphans: Annotated[
        bool, typer.Option("--remove-orphans", help="Delete orphaned files. No other database may use this storage.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Verify that the database and the stored files agree. List missing, damaged and orphaned files."""
    from maskloop_cli.context import open_app_context
    from maskloop_server.maintenance.verification import check_storage

    with show_progress_bar() as progress:
        report = check_storage(open_app_context(clean_up=False), progress, remove_orphans=remove_orphans)
    is_consistent = not (report.missing or report.damaged or report.orphaned)
    if as_json:
        print_json({"ok": is_consistent, **vars(report)})
    else:
        for kind in ("missing", "damaged", "orphaned", "removed"):
            for name in getattr(report, kind):
                print(f"{kind}: {name}")
        print(
            f"Read {report.file_count:,} files: {len(report.missing):,} missing, {len(report.damaged):,} damaged, "
            f"{len(report.orphaned):,} orphaned."
        )
    raise typer.Exit(0 if is_consistent else 1)


def _report_integrity_issues(issues: "FileIntegrityIssues", outcome: str) -> None:
    """List the files in `issues` on standard error, and fail if there are any."""
    for kind, names in vars(issues).items():
        for name in names:
            print(f"{kind}: {name}", file=sys.stderr)
    if issues:
        raise InputError(f"Files are missing ({len(issues.missing):,}) or damaged ({len(issues.damaged):,}); {outcome}")
