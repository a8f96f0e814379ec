"""The annotation loop on real server and worker processes, driven over HTTP."""

import io
import shutil
import zipfile
from uuid import uuid4

import psutil
import pytest
from scipy import ndimage
from sqlalchemy import func, select

from harness.installation import Installation
from harness.mock_hub import build_hub_environment, run_mock_hub
from harness.polling import wait_until
from maskloop.formats import read_labels
from maskloop.masks.mask import Mask
from maskloop_server.context import AppContext
from maskloop_server.core.settings import Settings
from maskloop_server.db.models.heads import HeadTrainingRecord


def read_true_masks(sample, object_id):
    return {label.frame: label.mask for label in read_labels(sample.truth).labels if label.track == object_id}


def get_shapes_by_frame(installation, track_id):
    frame_views = [installation.api.get(f"/sequences/1/frames/{frame}").json() for frame in range(12)]
    return {view["number"]: shape for view in frame_views for shape in view["shapes"] if shape["track_id"] == track_id}


def find_track_id(installation, exported_id):
    return next(
        track["id"]
        for track in installation.api.get("/sequences/1").json()["tracks"]
        if track["exported_id"] == exported_id
    )


def save_manual_mask(installation, track_id, frame, mask, base_version=0):
    operation = {
        "type": "set_mask",
        "track_id": track_id,
        "frame": frame,
        "base_version": base_version,
        "rle": mask.rle,
    }
    installation.api.post("/sequences/1/edits", json={"key": uuid4().hex, "operations": [operation]}).raise_for_status()


def get_sequence_counts(installation):
    return installation.api.get("/projects/1").json()["sequences"][0]


def count_shared_head_trainings(installation):
    database_url = installation.env.get("MASKLOOP_DATABASE_URL")
    app_context = AppContext(Settings(home=installation.home, database_url=database_url), create=False)
    with app_context.begin_transaction() as session:
        training_count = session.scalar(select(func.count()).where(HeadTrainingRecord.track_id.is_(None)))
    app_context.engine.dispose()
    return training_count


@pytest.mark.parametrize("fixture_name", ["maskloop", "team_maskloop"])
def test_corrections_regenerate_their_track_and_reach_the_export(request, fixture_name, sample, tmp_path):
    installation = request.getfixturevalue(fixture_name)
    installation.run_json_command("import", "p", sample.frames, "--boxes", sample.boxes)
    installation.start_server()
    installation.wait_for_jobs(1)
    assert get_sequence_counts(installation).items() >= {"unreviewed": 48, "missing": 0}.items()
    track_id, true_masks = find_track_id(installation, 1002), read_true_masks(sample, 1002)
    corrected_frames = 0, 1, 2, 3, 7, 8, 9, 10
    initial_shapes, neighbor_shapes = (
        get_shapes_by_frame(installation, track_id),
        get_shapes_by_frame(installation, find_track_id(installation, 2003)),
    )
    for frame in corrected_frames:
        save_manual_mask(installation, track_id, frame, true_masks[frame])
    installation.wait_for_jobs(1)
    assert get_sequence_counts(installation).items() >= {"manual": 8, "unreviewed": 40, "stale": 0}.items()
    assert get_shapes_by_frame(installation, track_id)[5]["rle"] != initial_shapes[5]["rle"]
    assert [
        shape["version"] for shape in get_shapes_by_frame(installation, find_track_id(installation, 2003)).values()
    ] == [shape["version"] for shape in neighbor_shapes.values()]
    assert "train_head" in {job["kind"] for job in installation.list_jobs(1)}
    assert count_shared_head_trainings(installation) == 1
    assert installation.api.post("/sequences/1/frames/2/segment", json={"box": [10, 10, 90, 90]}).json()["rle"]

    installation.api.post("/projects/1/exports")
    installation.wait_for_jobs(1)
    zipfile.ZipFile(io.BytesIO(installation.api.get("/exports/1/download").content)).extractall(tmp_path / "out")
    exported_masks = {
        (label.track, label.frame): label.mask
        for label in read_labels(tmp_path / "out/instances_txt/street.txt").labels
    }
    assert all(exported_masks[1002, frame] == true_masks[frame] for frame in corrected_frames)
    assert installation.run_json_command("eval", sample.truth, tmp_path / "out")["combined"]["car"]["TP"] >= 8
    assert not any("libtorch" in region.path for region in psutil.Process(installation.server.pid).memory_maps())


def test_correction_fine_tunes_the_track_head_and_improves_other_frames(real_maskloop, sample, tmp_path):
    installation = real_maskloop
    boxes_path = tmp_path / "boxes.txt"
    boxes_path.write_text("".join(row for row in sample.boxes.open() if " 4 Pedestrian" in row))
    installation.run_json_command("import", "p", sample.frames, "--boxes", boxes_path)
    installation.start_server()
    # The manual masks are dilated, which the engine cannot infer from a box.
    expected_masks = {
        frame: Mask.from_pixels(ndimage.binary_dilation(mask.pixels(), iterations=6))
        for frame, mask in read_true_masks(sample, 2004).items()
    }

    def correct_and_evaluate(*frames):
        for frame in frames:
            save_manual_mask(installation, 1, frame, expected_masks[frame])
        installation.wait_for_jobs(1)
        shapes = get_shapes_by_frame(installation, 1)
        ious = [expected_masks[frame].iou(Mask(540, 960, shapes[frame]["rle"])) for frame in (0, 4, 7, 11)]
        return sum(ious) / 4, {path.read_bytes() for path in installation.home.glob("heads/*")}

    box_only_iou, _ = correct_and_evaluate()
    memory_iou, initial_heads = correct_and_evaluate(2)
    fine_tuned_iou, first_heads = correct_and_evaluate(9)
    _, second_heads = correct_and_evaluate(5)
    assert box_only_iou < memory_iou < fine_tuned_iou - 0.02
    assert (len(initial_heads), len(first_heads), len(second_heads)) == (0, 1, 1) and first_heads != second_heads


@pytest.mark.slow
def test_correction_regenerates_only_the_masks_that_depend_on_it(maskloop, sample):
    maskloop.env["MASKLOOP_CACHE_MB"] = "0"
    maskloop.run_json_command("import", "p", sample.frames, "--boxes", sample.boxes)
    maskloop.start_server()
    track_id = find_track_id(maskloop, 1002)
    save_manual_mask(maskloop, track_id, 10, read_true_masks(sample, 1002)[10])
    maskloop.wait_for_jobs(1)
    shutil.rmtree(maskloop.home / "frames")  # Without the frames, generating any mask would fail.
    save_manual_mask(maskloop, track_id, 11, Mask.create_empty(540, 960))
    maskloop.wait_for_jobs(1)
    assert get_sequence_counts(maskloop).items() >= {"manual": 2, "stale": 0}.items()


@pytest.mark.slow
def test_a_killed_worker_is_replaced_and_its_job_resumes(tmp_path, tiny_model, sample):
    with Installation(tmp_path / "home", model=tiny_model, lease_seconds=3) as installation:
        installation.run_json_command("import", "p", sample.frames, "--boxes", sample.boxes)
        installation.start_server()
        wait_until(lambda: any(job["state"] == "running" for job in installation.list_jobs(1)))
        (worker,) = psutil.Process(installation.server.pid).children()
        worker.kill()
        installation.wait_for_jobs(1)
        assert get_sequence_counts(installation)["missing"] == 0
        (successor,) = psutil.Process(installation.server.pid).children()
        installation.server.kill()
        wait_until(lambda: not successor.is_running() or successor.status() == psutil.STATUS_ZOMBIE, 30)


@pytest.mark.slow
def test_weights_that_cannot_be_downloaded_fail_the_job_until_it_is_retried(tmp_path, tiny_model, sample):
    with run_mock_hub(tmp_path / "hub") as hub_url, Installation(tmp_path / "home", model="some/model") as installation:
        installation.env = build_hub_environment(installation.env, hub_url, tmp_path / "cache")
        installation.env["HF_HUB_ETAG_TIMEOUT"] = "1500000000"  # Too large for poll(), so the download must cap it.
        installation.run_json_command("import", "p", sample.frames, "--boxes", sample.boxes)
        completed_process = installation.run_command("generate", "p")
        assert completed_process.returncode == 1
        assert completed_process.stderr.splitlines()[-1].startswith(
            "Error: The weights of some/model could not be downloaded"
        )
        installation.start_server()

        def get_jobs_if_all_failed():
            jobs = installation.api.get("/projects/1/jobs").json()
            return all(job["state"] == "failed" for job in jobs) and jobs

        jobs = wait_until(get_jobs_if_all_failed)
        assert all("could not be downloaded" in job["error"] for job in jobs)
        shutil.copytree(tiny_model, tmp_path / "hub")
        for job in jobs:
            installation.api.post(f"/jobs/{job['id']}/retry").raise_for_status()
        installation.wait_for_jobs(1)
        assert get_sequence_counts(installation)["missing"] == 0


def test_demo_creates_the_sample_project_only_once(maskloop):
    for _ in range(2):
        maskloop.start_server("demo")
        assert [project["name"] for project in maskloop.api.get("/projects").json()] == ["Sample"]
        assert get_sequence_counts(maskloop)["boxes"] == 160
        maskloop.server.terminate()
        maskloop.server.wait()
