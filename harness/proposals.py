"""Insertion of pre-labels and suggestions into a synthetic scene, without a worker."""

from harness.synthetic_scene import make_box_mask
from maskloop.boxes import Box
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.jobs.service import request_job
from maskloop_server.prelabels.service import ProposedShape, ProposedTrack, begin_run, store_tracks
from maskloop_server.prelabels.suggestions import add_suggestion


def store_proposed_tracks(scene, *tracks):
    """Store `tracks` as one pre-labeling run, and return the run's id.

    Each track is a tuple of its frames, its box's left edge in pixels and, optionally, the number of the track that it
    continues.
    """
    proposed_tracks = []
    for frames, left, *continued_numbers in tracks:
        box = Box(left + 0.1, 70.3, left + 20.1, 95.3)
        shapes = [ProposedShape(frame, box, mask=make_box_mask(*box)) for frame in frames]
        proposed_tracks.append(ProposedTrack("Car", shapes, *map(scene.get_track_id, continued_numbers)))
    with scene.app_context.begin_transaction() as session:
        job = request_job(session, "prelabel", scene.project_id, params={"sequence_ids": [scene.id]})
        run = begin_run(session, job, "a test")
        store_tracks(session, run, session.get(Sequence, scene.id), proposed_tracks)
    return run.id


def store_suggestion(scene, kind, track_number, frame=0, other_track_number=None):
    track_id, other_track_id = (
        scene.get_track_id(track_number),
        other_track_number and scene.get_track_id(other_track_number),
    )
    with scene.app_context.begin_transaction() as session:
        add_suggestion(
            session, session.get(Sequence, scene.id), kind, track_id, frame, 0.9, f"needs a {kind}", other_track_id
        )
