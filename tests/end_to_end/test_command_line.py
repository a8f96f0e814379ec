"""The `maskloop` command, run in subprocesses."""

import socket
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest

from harness.tiny_models import save_tiny_resnet
from harness.trackeval_baseline import compute_trackeval_scores
from maskloop.formats import read_labels
from maskloop.formats.readers.mots_text import format_mots_row


def test_kitti_0017_reaches_smotsa_75_from_loose_boxes_and_two_manual_masks_per_track(
    real_maskloop, data_directory, tmp_path
):
    kitti_directory, output_directory = data_directory / "kitti", tmp_path / "out"
    truth_path, manual_path = kitti_directory / "instances_txt/0017.txt", tmp_path / "manual.txt"
    true_labels = sorted(read_labels(truth_path).labels, key=lambda label: (label.track, label.frame))
    tracks = [list(group) for track_id, group in groupby(true_labels, lambda label: label.track) if track_id != 10000]
    manual_labels = [track[len(track) * quarter // 4] for track in tracks for quarter in (1, 3)]
    manual_path.write_text("".join(format_mots_row(label.frame, label.track, label.mask) for label in manual_labels))

    label_options = "--boxes", kitti_directory / "label_02/0017.txt", "--masks", manual_path
    report = real_maskloop.run_json_command("import", "kitti", kitti_directory / "images/0017", *label_options)
    assert (report["frames"], report["boxes"], report["masks"], report["skipped"]) == (145, 782, 18, {"Cyclist": 101})
    real_maskloop.run_json_command("generate", "kitti")
    assert len(real_maskloop.run_json_command("queue", "kitti")) == 782 - 18
    assert real_maskloop.run_json_command("export", "kitti", output_directory)["missing"] == 0
    scores = real_maskloop.run_json_command("eval", truth_path, output_directory)["combined"]["pedestrian"]
    print(scores)

    assert scores["sMOTSA"] >= 75
    results_directory = output_directory / "instances_txt"
    exported_labels = read_labels(results_directory / "0017.txt").labels
    exported_masks = {(label.track, label.frame): label.mask for label in exported_labels}
    assert all(exported_masks[label.track, label.frame] == label.mask for label in manual_labels)
    seqmap_options = {"SEQMAP_FOLDER": str(output_directory), "SPLIT_TO_EVAL": "train"}
    trackeval_scores = compute_trackeval_scores(truth_path.parent, results_directory, **seqmap_options)
    assert scores == pytest.approx(trackeval_scores["pedestrian"])
    self_scores = compute_trackeval_scores(results_directory, results_directory, **seqmap_options)
    assert self_scores["pedestrian"]["sMOTSA"] == pytest.approx(100)


def test_project_can_switch_to_the_fcn_engine(maskloop, sample, tmp_path):
    maskloop.env["MASKLOOP_FCN_BACKBONE"] = str(save_tiny_resnet(tmp_path / "resnet"))
    maskloop.run_json_command("import", "p", sample.frames, "--boxes", sample.boxes)
    status = maskloop.run_json_command("generate", "p", "--engine", "fcn")
    assert (status["engine"], status["sequences"][0]["unreviewed"], status["jobs"]) == ("fcn", 48, [])


def test_help_does_not_import_large_dependencies():
    command = [sys.executable, "-X", "importtime", "-m", "maskloop_cli", "--help"]
    completed_process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported_modules = {line.rpartition("|")[2].strip() for line in completed_process.stderr.splitlines()}
    assert "typer" in imported_modules and not imported_modules & {"torch", "numpy", "sqlalchemy", "fastapi"}


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["status", "nope"], {}, "holds no installation"),
        (["import", "p", "nowhere"], {}, "nowhere does not exist"),
        (["eval", "nowhere", "either"], {}, "nowhere does not exist"),
        (["worker"], {}, "needs MASKLOOP_BROKER_URL"),
        (["status", "p"], {"MASKLOOP_CACHE_MB": "lots"}, "MASKLOOP_CACHE_MB"),
        (["status", "p"], {"MASKLOOP_DATABASE_URL": "db"}, "must look like postgresql://"),
    ],
)
def test_invalid_input_prints_a_one_line_error(maskloop, arguments, settings, message):
    maskloop.env |= settings
    completed_process = maskloop.run_command(*arguments)
    assert (completed_process.returncode, completed_process.stdout, completed_process.stderr.count("\n")) == (1, "", 1)
    assert message in completed_process.stderr


def test_port_in_use_fails_before_creating_an_installation(maskloop):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        completed_process = maskloop.run_command("demo", "--port", port)
    assert completed_process.stderr == f"Error: Port {port} is already in use; choose another with --port\n"
    assert not maskloop.home.exists()


def test_documented_script_corrects_a_mask_with_an_api_token(maskloop, sample):
    documentation = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text()
    script = documentation.partition("```python\n")[2].partition("```")[0]
    maskloop.run_json_command("import", "p", sample.frames, "--last", 0, "--masks", sample.truth, "--proposals")
    script = script.replace("http://127.0.0.1:8000", maskloop.start_server())
    token = maskloop.run_command("token", "owner").stdout.strip()
    subprocess.run([sys.executable, "-c", script], env=maskloop.env | {"TOKEN": token}, check=True)
    assert maskloop.api.get("/sequences/1/status").json()["manual"] == 1
