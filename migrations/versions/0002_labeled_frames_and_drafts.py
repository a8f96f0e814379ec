"""Record which frames are labelled, and let a project be an import's draft"""

from itertools import pairwise

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_frames = sa.table("frames", sa.column("sequence_id"), sa.column("number"), sa.column("labeled", sa.Boolean()))


def upgrade() -> None:
    op.add_column("frames", sa.Column("labeled", sa.Boolean(), nullable=True))
    op.add_column("projects", sa.Column("draft_name", sa.String(), nullable=True))
    connection = op.get_bind()
    # A tracker's training stores detections too, so only an edit of the action `import` shows a label file.
    imported = sa.text("SELECT DISTINCT sequence_id FROM edits WHERE action = 'import'")
    for sequence_id in connection.scalars(imported).all():
        marking = sa.update(_frames).where(_frames.c.sequence_id == sequence_id).values(labeled=True)
        if sparse_frames := _find_sparse_frames(connection, sequence_id):
            rows = [{"frame": frame} for frame in sparse_frames]
            connection.execute(marking.where(_frames.c.number == sa.bindparam("frame")), rows)
        else:
            connection.execute(marking)


def _find_sparse_frames(connection: sa.Connection, sequence_id: int) -> list[int]:
    """Return the frames with imported shapes if no two of them are adjacent, and else nothing.

    Revision 0001 did not store which images a label file listed. Labels on every nth frame still show it.
    """
    parameters = {"id": sequence_id}
    frames = connection.scalars(sa.text("SELECT number FROM frames WHERE sequence_id = :id ORDER BY 1"), parameters)
    query = "SELECT DISTINCT frame FROM shapes WHERE sequence_id = :id AND box_origin IN ('imported', 'derived')"
    with_shapes = set(connection.scalars(sa.text(query), parameters))
    has_adjacent = any(with_shapes.issuperset(pair) for pair in pairwise(frames.all()))
    return [] if has_adjacent or len(with_shapes) < 2 else sorted(with_shapes)
