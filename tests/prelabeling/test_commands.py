"""Pre-labeling through the command line."""

import pytest

from harness.synthetic_clips import render_random_clip, save_clip
from maskloop_models.prelabeling.evaluation import evaluate_prelabeler


@pytest.mark.slow
def test_prelabels_of_imported_frames_are_accurate_and_can_be_undone(
    maskloop, trained_prelabeler, save_model_file, tmp_path
):
    frame_directory, ground_truth_path = save_clip(clip := render_random_clip(101), tmp_path)
    maskloop.run_json_command("import", "drawn", frame_directory)
    (model,) = maskloop.run_json_command("models", "drawn", "--upload", save_model_file())
    assert model["best"] and maskloop.run_json_command("prelabel", "drawn")["source"] == "drawn"
    maskloop.run_json_command("export", "drawn", tmp_path / "out")
    scores = maskloop.run_json_command("eval", ground_truth_path, tmp_path / "out" / "instances_txt" / "scene-101.txt")[
        "combined"
    ]
    # The export must match exactly what the model predicts in this process.
    expected = evaluate_prelabeler(trained_prelabeler, [clip])
    assert (
        sum(class_scores["TP"] for class_scores in scores.values())
        == sum(class_scores["TP"] for class_scores in expected.values())
        >= 27
    )
    assert maskloop.run_json_command("prelabel", "drawn", "--undo")["removed_tracks"] >= 3
