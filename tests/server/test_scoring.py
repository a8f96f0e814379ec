"""Tests of scoring projects and uploaded results against references."""

from dataclasses import replace

import pytest
from PIL import Image

from harness.label_clips import BOX_FORMATS, MASK_FORMATS, make_moving_clip
from harness.reference_labels import build_ground_truth_text
from harness.synthetic_scene import FRAMES, make_box_mask
from harness.synthetic_videos import render_numbered_frame, write_video
from harness.uploads import get_job_result, read_directory_files, run_queued_job, upload_files
from maskloop.api import Dataset, Sampling, write_dataset
from maskloop.formats.readers.mots_text import format_mots_row
from maskloop_server.exports.schemas import ExportOptions
from maskloop_server.exports.service import export_to_directory
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence
from maskloop_server.scoring import project_pairs

on_sqlite = pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)


@pytest.fixture
def post_to_project(scene):
    return lambda resource, **body: scene.api.post(f"/api/projects/{scene.project_id}/{resource}", json=body)


@pytest.fixture
def add_reference(scene, post_to_project):
    def add_reference(files, **body):
        request = post_to_project(
            "references", labels=upload_files(scene.api, scene.project_id, files), name="=truth", **body
        )
        return get_job_result(scene.app_context, scene.api, request)["reference_id"]

    return add_reference


@pytest.fixture
def run_scoring(scene, post_to_project):
    def run_scoring(**body):
        path = (
            f"/api/scores/{get_job_result(scene.app_context, scene.api, post_to_project('scores', **body))['score_id']}"
        )

        def list_errors(kind, **query):
            page = scene.api.get(f"{path}/mistakes", params={"kind": kind, **query}).json()
            return page["total"], [error["details"] for error in page["mistakes"]]

        return scene.api.get(path).json(), list_errors

    return run_scoring


def test_scoring_a_project_lists_its_errors_and_changes_no_labels(scene, add_reference, run_scoring):
    scene.draw_mask(1, 3, make_box_mask(10, 20, 20, 60))
    expected_state = scene.get_snapshot(), scene.get_json("")["revision"]
    score_view, list_errors = run_scoring(
        reference_id=add_reference({"gt.txt": build_ground_truth_text()}, sequence="street")
    )
    assert (scene.get_snapshot(), scene.get_json("")["revision"]) == expected_state
    assert [score_view["combined"]["car"][key] for key in ("TP", "FP", "FN")] == [23, 1, 1]
    total, (miss,) = list_errors("miss")
    assert (total, miss["frame"], miss["sequence_id"], miss["track_id"]) == (1, 3, scene.id, scene.get_track_id(1))
    assert (miss["truth"]["rle"], miss["result"]["rle"]) == (
        make_box_mask(10, 20, 70, 60).rle,
        make_box_mask(10, 20, 20, 60).rle,
    )
    total, page = list_errors("false positive", class_name="pedestrian", offset=10)
    assert (total, [details["frame"] for details in page]) == (12, [11, 12])


@on_sqlite
def test_uploaded_masks_and_box_references_are_scored_and_exported_as_csv(
    scene, post_to_project, add_reference, run_scoring
):
    reference = add_reference({"gt/street.txt": build_ground_truth_text(), "gt/=1+1.txt": build_ground_truth_text()})
    switched_labels = build_ground_truth_text({(frame, 7): 1008 for frame in FRAMES if frame > 4})
    incomplete_results = upload_files(scene.api, scene.project_id, {"run/street.txt": switched_labels})
    assert (
        "no results for sequence =1+1"
        in run_queued_job(
            scene.app_context, scene.api, post_to_project("scores", reference_id=reference, results=incomplete_results)
        )["error"]
    )
    results = upload_files(
        scene.api, scene.project_id, {"run/street.txt": switched_labels, "run/=1+1.txt": switched_labels}
    )
    score_view, list_errors = run_scoring(reference_id=reference, results=results)
    _, (unmatched_switch, switch) = list_errors("switch")
    assert (switch["frame"], switch["earlier"]["frame"], switch["result"]["track"]) == (5, 4, 1008)
    assert (switch["sequence_id"], unmatched_switch["sequence_id"]) == (scene.id, None)
    assert '\r\n"\'=1+1","car",95.8' in scene.api.get(f"/api/scores/{score_view['id']}/csv").text

    boxes = "".join(f"{frame},3,141,11,20,60,1,1,1\n" for frame in range(1, 13)).encode()
    score_view, _ = run_scoring(
        reference_id=add_reference({"street/gt/gt.txt": boxes}), class_map={"pedestrian": "Pedestrian"}
    )
    assert (score_view["combined"]["pedestrian"]["MOTA"], score_view["combined"]["pedestrian"]["MOTP"]) == (100, 100)
    scene.api.delete(f"/api/references/{reference}").raise_for_status()
    assert len(list(scene.app_context.get_local_path("references").iterdir())) == 1
    assert len(scene.api.get(f"/api/projects/{scene.project_id}/scores").json()) == 2


@pytest.fixture
def get_scoring_error(scene, post_to_project):
    return lambda **body: run_queued_job(scene.app_context, scene.api, post_to_project("scores", **body))["error"]


def select_truth_frames(frames):
    return build_ground_truth_text(
        {(frame, number): None for frame in FRAMES if frame not in frames for number in (1, 7)}
    )


@on_sqlite
@pytest.mark.parametrize("frames", [[1, 2], [4, 5, 6], range(1, 12), [1, 5, 9]], ids=str)
def test_a_reference_for_some_frames_is_scored_on_those(add_reference, run_scoring, frames):
    score_view, _ = run_scoring(reference_id=add_reference({"street.txt": select_truth_frames(frames)}))
    assert (score_view["combined"]["car"]["sMOTSA"], score_view["combined"]["car"]["TP"]) == (100, 2 * len(frames))
    assert f"Left out {12 - len(frames)} frames" in score_view["notes"][0]


@on_sqlite
def test_a_reference_with_unexplained_gaps_is_refused_until_the_frames_are_chosen(
    add_reference, run_scoring, get_scoring_error
):
    reference = add_reference({"street.txt": select_truth_frames([1, 2, 12])})
    assert "empty or unlabelled" in get_scoring_error(reference_id=reference)
    assert run_scoring(reference_id=reference, frames="labelled")[0]["combined"]["car"]["sMOTSA"] == 100
    assert run_scoring(reference_id=reference, frames="all")[0]["combined"]["car"]["FP"] == 18


@on_sqlite
def test_only_the_projects_labeled_frames_are_scored(add_reference, run_scoring, get_scoring_error, monkeypatch):
    original_read_clip, labeled_frames = project_pairs.read_clip, [1, 2, 3]

    def read_clip(*arguments):
        clip = original_read_clip(*arguments)
        return replace(
            clip, frames=labeled_frames, labels=[label for label in clip.labels if label.frame in labeled_frames]
        )

    monkeypatch.setattr(project_pairs, "read_clip", read_clip)
    score_view, _ = run_scoring(
        reference_id=(full_reference := add_reference({"street.txt": build_ground_truth_text()}))
    )
    assert (score_view["combined"]["car"]["sMOTSA"], score_view["combined"]["car"]["TP"]) == (100, 6)
    assert "Left out 9 frames" in score_view["notes"][0]
    disjoint_reference = add_reference({"street.txt": select_truth_frames([11, 12])})
    assert "no labelled frame in common" in get_scoring_error(reference_id=disjoint_reference)
    labeled_frames.clear()
    assert "No frame of street is labelled" in get_scoring_error(reference_id=full_reference)


@on_sqlite
def test_a_reference_for_another_sequence_is_refused(scene, add_reference, run_scoring, get_scoring_error):
    other_reference = add_reference({"0006.txt": build_ground_truth_text()})
    assert "The reference is of 0006, but the project has street" in get_scoring_error(reference_id=other_reference)
    results = upload_files(scene.api, scene.project_id, {"street.txt": build_ground_truth_text()})
    assert "results are of sequence street" in get_scoring_error(reference_id=other_reference, results=results)
    for request in (
        {"reference_id": other_reference, "sequence": "street"},
        {"reference_id": add_reference({"gt.txt": build_ground_truth_text()})},
    ):
        assert run_scoring(**request)[0]["combined"]["car"]["sMOTSA"] == 100


@on_sqlite
def test_a_project_whose_classes_are_named_differently_is_refused_until_they_are_mapped(
    scene, add_reference, run_scoring, get_scoring_error
):
    reference = add_reference({"set/gt/street.txt": build_ground_truth_text(), "set/classes.txt": b"1 vehicle\n"})
    assert '--map "car=vehicle"' in get_scoring_error(reference_id=reference)
    scene.draw_mask(1, 3, make_box_mask(10, 20, 20, 60))
    score_view, list_errors = run_scoring(reference_id=reference, class_map={"car": "vehicle", "pedestrian": ""})
    assert {name: scores["TP"] for name, scores in score_view["combined"].items()} == {"vehicle": 23}
    assert list_errors("miss")[1][0]["track_id"] == scene.get_track_id(1)


def import_moving_project(app_context, directory, media, sampling, speed):
    """Import 12 frames with masks. `media` is "video", or the number of the first of 12 images."""
    frames = range(12) if media == "video" else range(media, media + 12)
    if media == "video":
        source = write_video(directory / "clip.mp4")
    else:
        (source := directory / "clip").mkdir()
        for frame in frames:
            Image.fromarray(render_numbered_frame(frame)).save(source / f"{frame:06d}.jpg")
    clip = make_moving_clip(frames, directory=directory, speed=speed)
    rows = (format_mots_row(label.frame, 1000 * label.track + 1, label.mask) for label in clip.labels)
    (directory / "masks.txt").write_text("".join(rows))
    request = ImportRequest("moving", frames=source, masks=directory / "masks.txt", sampling=sampling)
    return import_sequence(app_context, request).project_id, clip


def score_project(app_context, client, project_id, files):
    def run_job(resource, **body):
        return get_job_result(app_context, client, client.post(f"/api/projects/{project_id}/{resource}", json=body))

    reference = run_job("references", labels=upload_files(client, project_id, files), name="truth")
    combined = client.get(f"/api/scores/{run_job('scores', **reference)['score_id']}").json()["combined"]
    return {name: (round(scores["HOTA"], 2), scores["TP"]) for name, scores in combined.items()}


@on_sqlite
@pytest.mark.parametrize(
    ("media", "sampling", "speed"),
    [
        ("video", Sampling(), 3),
        ("video", Sampling(first=1), 3),
        ("video", Sampling(first=4, last=9), 0),
        ("video", Sampling(every=3), 3),
        (0, Sampling(first=2, every=2), 3),
        (1, Sampling(first=4), 3),
    ],
    ids=str,
)
def test_a_trimmed_or_sampled_project_scores_100_against_its_export_and_the_full_ground_truth(
    app_context, client, tmp_path, media, sampling, speed
):
    project_id, full_clip = import_moving_project(app_context, tmp_path, media, sampling, speed)
    expected = dict.fromkeys(["car", "pedestrian"], (100, len(sampling.select_frames(list(full_clip.frames)))))
    for format in (*MASK_FORMATS, *BOX_FORMATS):
        export_to_directory(app_context, project_id, tmp_path / format, ExportOptions(format=format, images=False))
        assert score_project(app_context, client, project_id, read_directory_files(tmp_path / format)) == expected, (
            format
        )
    for path in ("mots20/clip/gt/gt.txt", "mot/clip/gt/gt.txt", "cvat/clip/annotations.xml"):
        single_file = {path.rpartition("/")[2]: (tmp_path / path).read_bytes()}
        assert score_project(app_context, client, project_id, single_file) == expected, path
    for format in ("mots20", "mot", "cvat", "davis", "kitti-mots"):
        write_dataset(Dataset({"car": 1, "pedestrian": 2}, [full_clip]), tmp_path / "whole" / format, format)
        assert (
            score_project(app_context, client, project_id, read_directory_files(tmp_path / "whole" / format))
            == expected
        ), format
