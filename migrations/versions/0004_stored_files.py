"""Record the file keys that the database owns"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_FILE_KEY_COLUMNS = [
    ("exports", "file"),
    ("heads", "file"),
    ("reference_sets", "folder"),
    ("sequences", "folder"),
    ("trained_models", "checkpoint"),
    ("trained_models", "file"),
    ("upload_chunks", "file"),
]


def upgrade() -> None:
    op.create_table(
        "stored_files",
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("owner", sa.String(), nullable=True),
        sa.Column("reserved_at", sa.DateTime(), nullable=True),
        sa.Column("checksums", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_stored_files")),
    )
    queries = (f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL" for table, column in _FILE_KEY_COLUMNS)
    op.execute(f'INSERT INTO stored_files ("key") {" UNION ".join(queries)}')
