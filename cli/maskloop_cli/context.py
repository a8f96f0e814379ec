"""Access to the installation from a command."""

from maskloop_server.context import AppContext
from maskloop_server.core.settings import read_settings
from maskloop_server.maintenance.cleanup import remove_abandoned_files


def open_app_context(*, create: bool = False, clean_up: bool = True) -> AppContext:
    """Open the installation that the environment configures. With `clean_up`, remove files of killed processes."""
    app_context = AppContext(read_settings(), create=create)
    if clean_up:
        remove_abandoned_files(app_context)
    return app_context
