"""Response schemas of edits and the edit log."""

from datetime import datetime

from maskloop_server.core.schemas import ResponseSchema
from maskloop_server.edits.deletions import (
    DeletionState,
)


class MaskRevision(ResponseSchema):
    rle: str
    action: str  # The edit's operation, "reopen", or for a mask outside the log "import", "generated" or "proposal".
    author: str | None  # `author` and `created_at` are None for a mask outside the log.
    created_at: datetime | None


class LineageView(ResponseSchema):
    track_id: int | None  # The live track that now holds the object, if there is one.
    class_id: int  # The class of the requested track, even if that has been removed.
    events: list[str]  # One sentence for each kind of edit and its author, oldest first.


class EditedTrack(ResponseSchema):
    """What one edit did to one track. `track_id`, `class_id` and `number` are None for the ignore region."""

    track_id: int | None
    class_id: int | None
    number: int | None
    first_frame: int | None  # None if only the track's own fields changed.
    last_frame: int | None
    deleted_shape_count: int  # Includes shapes that moved to another track.
    was_removed: bool
    was_approved: bool  # A reviewer had approved the track before the edit.


class EditSummary(ResponseSchema):
    id: int
    action: str
    author: str
    created_at: datetime
    tracks: list[EditedTrack]
    deletion: DeletionState | None  # None if the edit is not a deletion.


class RestoreResult(ResponseSchema):
    restored_shape_count: int
    skipped_shape_count: int  # The track has a newer manual or approved mask in these frames.


class EditResult(ResponseSchema):
    revision: int  # The new version of everything that the edit changed.
    frames: list[int]
    track_ids: list[int]
    added_track_id: int | None
