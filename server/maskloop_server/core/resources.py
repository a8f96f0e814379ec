"""The paths of the built UI and the migrations, inside an installed package or at the root of a checkout."""

from pathlib import Path

_package_directory = Path(__file__).parents[1]
_root_directory = (
    _package_directory / "bundled_files"
    if (_package_directory / "bundled_files").is_dir()
    else _package_directory.parents[1]
)

UI_DIRECTORY = _root_directory / "annotator_ui" / "dist"
MIGRATIONS_DIRECTORY = _root_directory / "migrations"
