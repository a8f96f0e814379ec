"""Unassign tracks from people who are no longer members of the track's project."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.execute(
        """
        UPDATE tracks SET assignee_id = NULL
        WHERE assignee_id IN (SELECT id FROM users WHERE NOT is_owner)
        AND NOT EXISTS (
            SELECT 1 FROM memberships JOIN sequences ON sequences.project_id = memberships.project_id
            WHERE sequences.id = tracks.sequence_id AND memberships.user_id = tracks.assignee_id
        )
        """
    )
