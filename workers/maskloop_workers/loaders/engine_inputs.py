"""Conversion of stored tracks and sequences to the inputs of a mask engine."""

from typing import NamedTuple

from sqlalchemy import case, select
from sqlalchemy.orm import Session

from maskloop.boxes import Box
from maskloop.media.frame_source import FrameSource
from maskloop.media.image_io import RgbPixels, read_frame
from maskloop_models.segmentation.interface import TrackInput
from maskloop_server.context import AppContext
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Frame, Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.queries import get_row


class StaleShape(NamedTuple):
    """The stored state of a shape whose generated mask is missing or out of date."""

    version: int
    box_version: int
    rle: str | None
    fingerprint: str | None


class LoadedTrack(NamedTuple):
    project: Project
    sequence: Sequence
    row: Track
    engine_input: TrackInput
    stale_shapes: dict[int, StaleShape]  # Keyed by frame number.


def load_frame_source(
    app_context: AppContext, session: Session, sequence: Sequence, frame: int | None = None
) -> FrameSource:
    """Return a reader of the frames of `sequence`, or of only `frame` if it is given."""
    query = select(Frame.number, Frame.file).where(Frame.sequence_id == sequence.id)
    file_names = dict(session.execute(query if frame is None else query.where(Frame.number == frame)).all())

    def read_numbered_frame(number: int) -> RgbPixels:
        return read_frame(app_context.fetch_file(f"{sequence.frames_directory}/{file_names[number]}"))

    return FrameSource(sequence.frames_directory, sequence.height, sequence.width, read_numbered_frame)


def load_track(
    app_context: AppContext, session: Session, track_id: int, frame_source: FrameSource | None = None
) -> LoadedTrack:
    """Load the track's boxes, manual masks and stale shapes. Pass `frame_source` to share one between tracks."""
    # The track is read before its shapes, so a concurrent edit can only make the result appear stale, never current.
    track = get_row(session, Track, track_id)
    sequence = get_row(session, Sequence, track.sequence_id)
    query = select(
        *(Shape.frame, Shape.origin, Shape.box_origin, Shape.needs_mask().label("stale")),
        *(Shape.x0, Shape.y0, Shape.x1, Shape.y1, Shape.version, Shape.box_version, Shape.fingerprint),
        case((Shape.needs_mask() | (Shape.origin == "manual"), Shape.rle)).label("rle"),
    )
    rows = session.execute(query.join(Track).where(Shape.track_id == track_id).order_by(Shape.frame)).all()
    boxes = {row.frame: Box(row.x0, row.y0, row.x1, row.y1) for row in rows}
    manual_masks = {row.frame: sequence.decode_mask(row.rle) for row in rows if row.origin == "manual"}
    estimated_box_frames = {row.frame for row in rows if row.box_origin not in ("imported", "drawn")}
    stale_shapes = {
        row.frame: StaleShape(row.version, row.box_version, row.rle, row.fingerprint) for row in rows if row.stale
    }
    engine_input = TrackInput(
        frame_source or load_frame_source(app_context, session, sequence), boxes, manual_masks, estimated_box_frames
    )
    return LoadedTrack(get_row(session, Project, sequence.project_id), sequence, track, engine_input, stale_shapes)
