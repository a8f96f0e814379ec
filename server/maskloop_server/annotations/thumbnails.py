"""Paginated thumbnails of a track's masks."""

from sqlalchemy import case, select
from sqlalchemy.orm import Session

from maskloop_server.annotations.schemas import Thumbnail, ThumbnailOrder, ThumbnailPage
from maskloop_server.annotations.shapes import build_shape_view, select_shapes
from maskloop_server.annotations.visibility import compute_visible_mask
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.queries import get_row


def build_thumbnail_page(
    session: Session, track: Track, order: ThumbnailOrder, offset: int, limit: int, page_frames: list[int] | None = None
) -> ThumbnailPage:
    """Return `limit` cells from `offset` in `order` or, if `page_frames` is given, the cells of those frames.

    Reviewing a mask changes its rank by uncertainty, so a client keeps its pages stable by naming their frames.
    """
    sequence = get_row(session, Sequence, track.sequence_id)
    query = select(Shape.frame).where(Shape.track_id == track.id)
    if order == "doubt":
        query = query.order_by(case((Shape.is_unreviewed(), Shape.uncertainty), else_=-1.0).desc())
    frames = list(session.scalars(query.order_by(Shape.frame)))
    page_frames = page_frames or frames[offset : offset + limit]
    page_query = select_shapes().where(Shape.track_id == track.id, Shape.frame.in_(page_frames))
    rows = sorted(session.execute(page_query), key=lambda row: page_frames.index(row.Shape.frame))
    cells = []
    for row in rows:
        visible_masks = (
            {track.id: compute_visible_mask(session, sequence, row.Shape)} if row.Shape.rle is not None else {}
        )
        cells.append(Thumbnail(frame=row.Shape.frame, shape=build_shape_view(row, visible_masks)))
    return ThumbnailPage(revision=sequence.revision, total=len(frames), frames=frames, cells=cells)
