"""Storage of the imported labels that belong to no track: ignore regions and detections."""

from collections import defaultdict

from sqlalchemy import insert, select, update

from maskloop.masks.mask import Mask, compute_union
from maskloop_server.db.models.sequences import Frame
from maskloop_server.db.models.tracks import DetectionRecord
from maskloop_server.edits.changeset import Changeset
from maskloop_server.imports.existing_tracks import ExistingTrackIndex, build_box_key, build_mask_key
from maskloop_server.imports.plan import ImportPlan, PlannedShape


def store_ignore_regions(
    changeset: Changeset,
    plan: ImportPlan,
    existing_tracks: ExistingTrackIndex,
    new_tracks: list[dict[int, PlannedShape]],
) -> bool:
    """Add the regions of `plan`, minus the pixels that a user erased. Return whether a frame got its first region."""
    sequence, first_regions = changeset.sequence, []
    query = select(Frame.number, Frame.ignore_rle).filter_by(sequence_id=sequence.id).where(Frame.ignore_rle != "")
    existing_regions = {frame: sequence.decode_mask(rle) for frame, rle in changeset.session.execute(query) if rle}
    promoted_regions = _find_promoted_regions(existing_regions, new_tracks, plan)
    for frame in plan.ignore_regions.keys() | promoted_regions.keys():
        regions = [
            _rasterize_shape(shape, plan)
            for shape in plan.ignore_regions.get(frame, ())
            if not _is_stored(shape, frame, existing_tracks)
        ]
        previous_region, replaced_regions = (
            existing_regions.get(frame),
            existing_tracks.replaced_ignore_regions.get(frame),
        )
        if regions and replaced_regions:
            regions = [compute_union(regions) - compute_union(replaced_regions)]
        if previous_region:
            kept_region = (
                previous_region - compute_union(promoted_regions[frame])
                if frame in promoted_regions and not replaced_regions
                else previous_region
            )
            if (merged_region := compute_union([kept_region, *regions])) != previous_region:
                changeset.open_frame(frame).ignore_rle = None if merged_region.is_empty else merged_region.rle
        elif regions and not (merged_region := compute_union(regions)).is_empty:
            versions = {"ignore_version": changeset.revision, "revision": changeset.revision}
            first_regions.append(
                {"sequence_id": sequence.id, "number": frame, "ignore_rle": merged_region.rle} | versions
            )
    if first_regions:  # Like new shapes, these are written in bulk.
        changeset.session.execute(update(Frame), first_regions)
    return bool(first_regions)


def store_detections(changeset: Changeset, plan: ImportPlan, class_ids: dict[int, int]) -> None:
    """Insert the detections of `plan`. One that is already stored is not duplicated, and takes its new class."""
    columns = DetectionRecord.id, DetectionRecord.class_id, DetectionRecord.frame, DetectionRecord.score
    query = select(*columns, DetectionRecord.x0, DetectionRecord.y0, DetectionRecord.x1, DetectionRecord.y1)
    # It holds row ids by geometry and then by class id.
    stored_ids: dict[tuple[object, ...], dict[int, int]] = defaultdict(dict)
    for row_id, class_id, *geometry in changeset.session.execute(query.filter_by(sequence_id=changeset.sequence.id)):
        stored_ids[tuple(geometry)][class_id] = row_id
    planned_class_ids: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for class_number, frame, box, score in plan.detections:
        planned_class_ids[frame, score, *box].append(class_ids[class_number])
    new_rows, changed_rows = [], []
    for key, planned_classes in planned_class_ids.items():
        remappable_ids = [row_id for class_id, row_id in stored_ids[key].items() if class_id not in planned_classes]
        for class_id in (class_id for class_id in planned_classes if class_id not in stored_ids[key]):
            if remappable_ids:
                changed_rows.append({"id": remappable_ids.pop(), "class_id": class_id})
            else:
                values = dict(zip(("frame", "score", "x0", "y0", "x1", "y1"), key, strict=True))
                new_rows.append(values | {"sequence_id": changeset.sequence.id, "class_id": class_id})
    if new_rows:
        changeset.session.execute(insert(DetectionRecord), new_rows)
    if changed_rows:
        changeset.session.execute(update(DetectionRecord), changed_rows)


def _rasterize_shape(shape: PlannedShape, plan: ImportPlan) -> Mask:
    return shape.mask or Mask.from_box(shape.bounds, plan.frame_layout.height, plan.frame_layout.width)


def _is_stored(shape: PlannedShape, frame: int, existing_tracks: ExistingTrackIndex) -> bool:
    """Return whether an earlier import, with another class mapping, stored `shape` as an object."""
    key = build_mask_key(frame, shape.mask.rle) if shape.mask else build_box_key(frame, shape.bounds)
    return key in existing_tracks.ids_by_geometry


def _find_promoted_regions(
    existing_regions: dict[int, Mask], new_tracks: list[dict[int, PlannedShape]], plan: ImportPlan
) -> dict[int, list[Mask]]:
    """Return, by frame, the regions that an earlier import made of objects that are now mapped to a class."""
    promoted_regions = defaultdict(list)
    for shapes in new_tracks:
        if shapes.keys() <= existing_regions.keys():
            regions = {frame: _rasterize_shape(shape, plan) for frame, shape in shapes.items()}
            if all((region - existing_regions[frame]).is_empty for frame, region in regions.items()):
                for frame, region in regions.items():
                    promoted_regions[frame].append(region)
    return dict(promoted_regions)
