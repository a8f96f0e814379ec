"""The last step of the `link` job: suggests merges of fragmented tracks."""

from maskloop.progress import prefix_progress_status
from maskloop_models.tracking.consistency.tracker import ConsistencyTracker
from maskloop_server.annotations.sequences import list_frame_numbers
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.prelabels.suggestions import add_suggestion, list_applicable_suggestions
from maskloop_workers.loaders.detections import load_detection_tracks, load_track_exits
from maskloop_workers.loaders.engine_inputs import load_frame_source
from maskloop_workers.runtime.job_context import JobContext


def suggest_merges(job_context: JobContext, sequence: Sequence, tracker: ConsistencyTracker) -> int:
    """Store the merge suggestions of `tracker`, and return the number of open merge suggestions in `sequence`."""
    with job_context.app_context.open_snapshot() as session:
        frame_source = load_frame_source(job_context.app_context, session, sequence)
        frames = list_frame_numbers(session, sequence)
        tracks_by_id = load_detection_tracks(session, sequence.id)
        exits = load_track_exits(session, sequence.id)
    if len(tracks_by_id) < 2:
        return 0
    track_ids, tracks = list(tracks_by_id), list(tracks_by_id.values())
    # An interpolated box may show the occluder instead of the object.
    observed_tracks = [
        [detection for detection in track if not detection.is_interpolated or detection in (track[0], track[-1])]
        for track in tracks
    ]
    candidates = tracker.find_merge_candidates(
        observed_tracks, frames, frame_source, prefix_progress_status(job_context.report_progress, sequence.name)
    )
    with job_context.open_write_transaction() as session:
        for earlier, later, probability in candidates:
            if (track_ids[earlier], tracks[earlier][-1].frame) not in exits:
                reason = "looks and moves like a track that ended before it"
                add_suggestion(
                    session,
                    sequence,
                    "merge",
                    track_ids[earlier],
                    tracks[later][0].frame,
                    probability,
                    reason,
                    track_ids[later],
                )
        session.flush()
        return sum(suggestion.kind == "merge" for suggestion in list_applicable_suggestions(session, [sequence.id]))
