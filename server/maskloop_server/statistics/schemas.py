"""Response schemas of annotation counts."""

from maskloop_server.core.schemas import ResponseSchema
from maskloop_server.db.models.sequences import Split
from maskloop_server.db.models.tracks import TrackState
from maskloop_server.projects.schemas import ProjectView


class AnnotationCounts(ResponseSchema):
    """Each box counts as exactly one of manual, approved, unreviewed and missing."""

    tracks: int
    boxes: int
    manual: int
    approved: int
    unreviewed: int
    missing: int
    stale: int
    states: dict[TrackState, int]  # The number of tracks in each state.


class SequenceStatus(AnnotationCounts):
    id: int
    name: str
    width: int
    height: int
    frames: int
    split: Split
    assignee_id: int | None


class ProjectStatus(ProjectView):
    sequences: list[SequenceStatus]
    archived_sequences: list[SequenceStatus]


class SequenceProgress(SequenceStatus):
    unfinished_track_ids: list[int]  # The tracks with a box whose mask is missing or unreviewed.
