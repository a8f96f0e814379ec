"""Round trips of seeded random projects in every format: partly labeled, trimmed, sampled, with all mask states."""

import numpy as np
import pytest
from PIL import Image

from harness.label_clips import MASK_FORMATS
from harness.synthetic_videos import decode_frame_number, render_numbered_frame, write_video
from harness.uploads import get_job_result, read_directory_files, upload_files
from maskloop.api import IGNORE, Box, Mask, Sampling
from maskloop.config.export_formats import BOX_FORMATS
from maskloop.masks.mask import compute_union
from maskloop.media.image_io import read_frame
from maskloop_server.annotations.coverage import set_range_labeled
from maskloop_server.annotations.sequences import list_frame_numbers
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Frame, Sequence
from maskloop_server.db.models.tracks import DetectionRecord, Track
from maskloop_server.exports.clips import read_clip
from maskloop_server.exports.schemas import ExportOptions, ExportReport
from maskloop_server.exports.service import export_to_directory
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence

pytestmark = pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)

HEIGHT, WIDTH, FRAME_COUNT = 48, 64, 16
CLASSES = ("car", "pedestrian", "wild horse", "DontCare")
SEQUENCE_NAMES = ("street", "images", "100%_fog", "gt", "0017", "val")
FORMATS = [*MASK_FORMATS, "yolo", *BOX_FORMATS]
SHAPE_STATES = {
    "manual": {"origin": "manual"},
    "inspected": {"origin": "generated", "approved": True},
    "unreviewed": {"origin": "generated"},
    "missing": {},
}


def import_media(app_context, rng, directory, name):
    if rng.random() < 0.5:
        media_path = write_video(directory / "video.mkv", range(FRAME_COUNT), "ffv1", "bgr0")
    else:
        (media_path := directory / "frames").mkdir()
        for number in np.arange(FRAME_COUNT) + rng.integers(2):
            Image.fromarray(render_numbered_frame(number)).save(media_path / f"{number:06d}.png")
    sampling = Sampling(int(rng.integers(4)), int(rng.integers(11, FRAME_COUNT)), int(rng.integers(1, 3)))
    return import_sequence(app_context, ImportRequest("source", name, media_path, classes=CLASSES, sampling=sampling))


def sample_box(rng):
    x, y = rng.integers(0, 44), rng.integers(0, 28)
    return Box(*map(float, (x, y, x + rng.integers(8, 20), y + rng.integers(8, 20))))


def add_random_labels(session, sequence, rng):
    """Add four tracks, an ignore region and a detection. One frame has only usable masks, so every format keeps it."""
    frames = list_frame_numbers(session, sequence)
    clean_frame, other_frames = frames[2], frames[:2] + frames[3:]
    classes = session.get(Project, sequence.project_id).classes
    for number in rng.choice(range(1, 30), 4, replace=False).tolist():
        session.add(track := Track(sequence_id=sequence.id, class_id=rng.choice(classes).id, number=number))
        session.flush()
        for frame in frames[rng.integers(3) : rng.integers(3, len(frames))]:
            box = sample_box(rng)
            mask = Mask.from_box(box, HEIGHT, WIDTH) - Mask.from_box(
                box.expand(-3, -3).intersect(sample_box(rng)), 48, 64
            )
            state = SHAPE_STATES[rng.choice(list(SHAPE_STATES)[: 3 if frame == clean_frame else 4])]
            columns = state | {"rle": mask.rle, "source_box_version": 0, "drawn_version": number} if state else {}
            position = {"sequence_id": sequence.id, "track_id": track.id, "frame": frame}
            session.add(Shape(**position, box=box, box_origin="drawn", **columns))
    region = Mask.from_box(sample_box(rng), HEIGHT, WIDTH)
    session.get(Frame, (sequence.id, int(rng.choice(other_frames)))).ignore_rle = region.rle
    detection = sample_box(rng)._asdict() | {"frame": int(rng.choice(other_frames)), "score": 0.5}
    session.add(DetectionRecord(sequence_id=sequence.id, class_id=classes[0].id, **detection))
    for labeled in (True, False):
        frame = int(rng.choice(other_frames))
        set_range_labeled(session, sequence, frame, frame, labeled)


def load_clip(app_context, sequence_id):
    with app_context.open_snapshot() as session:
        return read_clip(app_context, session, session.get(Sequence, sequence_id), "all", ExportReport())


def get_extent(label):
    return label.mask if label.mask and not label.mask.is_empty else Mask.from_box(label.effective_box, HEIGHT, WIDTH)


def describe_objects(labels, format):
    if format in BOX_FORMATS:
        return {(label.class_name, label.track): label.box for label in labels if label.track is not None}
    return {
        (label.class_name, label.track): (label.mask, label.provenance)
        for label in labels
        if label.track and label.mask and label.mask.area
    }


def assert_frame_round_trips(labels, imported_labels, format, report):
    expected, actual = describe_objects(labels, format), describe_objects(imported_labels, format)
    if any("a line now joins" in loss for loss in report.not_held):
        assert actual.keys() == expected.keys()
        for key, (_, provenance) in expected.items():  # A line across an accepted mask reopens its review.
            assert actual[key][1] in (provenance, "unreviewed" if provenance == "inspected" else provenance)
    else:
        assert actual == expected
    covered_mask = compute_union([Mask.create_empty(HEIGHT, WIDTH), *map(get_extent, imported_labels)])
    for label in labels:
        is_hidden = label.mask and label.mask.is_empty and label.provenance != "unreviewed"
        is_duplicate = (
            label.track is None
            and label.class_name != IGNORE
            and any(other_label.track and label.box.iou(other_label.box) >= 0.5 for other_label in labels)
        )
        assert is_hidden or is_duplicate or (get_extent(label) - covered_mask).is_empty, label


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("seed", range(6))
def test_a_random_project_round_trips_or_the_loss_is_reported(app_context, client, tmp_path, seed, format):
    rng, name = np.random.default_rng([seed, FORMATS.index(format)]), SEQUENCE_NAMES[seed]
    source = import_media(app_context, rng, tmp_path, name)
    with app_context.begin_transaction() as session:
        add_random_labels(session, session.get(Sequence, source.sequence_id), rng)
    clip = load_clip(app_context, source.sequence_id)
    frames_by_image_number = {decode_frame_number(read_frame(clip.image(frame))): frame for frame in clip.frames}
    assert len(clip.frames) < source.frames

    report = export_to_directory(app_context, source.project_id, tmp_path / format, ExportOptions(format=format))
    assert (report.renumbered, report.unlabeled_frames) == ([], source.frames - len(clip.frames))
    imported = import_sequence(app_context, ImportRequest(format, frames=tmp_path / format, classes=CLASSES))
    imported_clip = load_clip(app_context, imported.sequence_id)
    assert (imported_clip.name, len(imported_clip.frames)) == (name, len(clip.frames) - report.dropped_frames)
    for frame, imported_labels in imported_clip.labels_by_frame.items():
        source_frame = frames_by_image_number[decode_frame_number(read_frame(imported_clip.image(frame)))]
        assert source_frame == frame or format in ("mots20", "mot", "cvat")
        assert_frame_round_trips(clip.labels_by_frame[source_frame], imported_labels, format, report)

    project_url = f"/api/projects/{source.project_id}"
    labels = upload_files(client, source.project_id, read_directory_files(tmp_path / format))
    reference = get_job_result(
        app_context, client, client.post(f"{project_url}/references", json={"labels": labels, "name": format})
    )
    score_id = get_job_result(app_context, client, client.post(f"{project_url}/scores", json=reference))["score_id"]
    for scores in client.get(f"/api/scores/{score_id}").json()["combined"].values():
        assert (scores["FP"], scores["FN"], scores["IDS"]) == (0, 0, 0)
