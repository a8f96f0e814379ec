"""Autogenerates a migration from the current ORM models: `python migrations/draft.py 0002 "Add accounts"`."""

import sys

from alembic import command
from sqlalchemy import create_engine

from maskloop_server.db.engine import import_models
from maskloop_server.db.migrations import build_alembic_config

if __name__ == "__main__":
    import_models()
    with create_engine("sqlite://").begin() as connection:
        config = build_alembic_config(connection)
        command.upgrade(config, "head")
        command.revision(config, message=sys.argv[2], rev_id=sys.argv[1], autogenerate=True)
