"""Keep the originals of deep frames, and the pixel aspect of video"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("sequences", sa.Column("originals_directory", sa.String(), nullable=True))
    op.add_column("sequences", sa.Column("pixel_aspect", sa.Double(), server_default="1", nullable=False))
