"""Tests that scoring is correct or rejected when truth and results differ in class names or frame numbers."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest

from harness.label_clips import BOX_FORMATS, MASK_FORMATS, make_moving_clip
from maskloop.api import (
    IGNORE,
    Box,
    Dataset,
    InputError,
    Label,
    Mask,
    ReadOptions,
    evaluate,
    read_labels,
    score_labels,
    write_dataset,
)
from maskloop.formats.readers.mots_text import format_mots_row

CASES_DIRECTORY = Path(__file__).parents[1] / "cases"
CLASS_CASE, SPARSE_CASE = CASES_DIRECTORY / "eval-class-mismatch", CASES_DIRECTORY / "eval-sparse-truth"


def get_hota(report):
    return {name: round(scores["HOTA"], 2) for name, scores in report["combined"].items()}


def export_clips(directory, format, *clips):
    names = sorted({label.class_name for clip in clips for label in clip.labels} - {"car", "pedestrian"})
    classes = {"car": 1, "pedestrian": 2} | {name: number for number, name in enumerate(names, start=3)}
    write_dataset(Dataset(classes, clips), directory, format)
    return directory


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def write_mot(path, clip, class_numbers=None, confidence=0.9):
    """Write a tracker's rows, in ten fields or, with `class_numbers`, in nine. Frame 0 of `clip` is frame 1."""
    rows = (
        f"{label.frame + 1},{label.track},{label.box.x0 + 1},{label.box.y0 + 1},"
        f"{label.box.width},{label.box.height},{confidence},"
        + (f"{class_numbers[label.class_name]},-1\n" if class_numbers else "-1,-1,-1\n")
        for label in clip.labels
    )
    return write_text(path, "".join(rows))


def write_mots(path, clip, get_frame=int):
    ids = {"car": 1000, "pedestrian": 2000}
    return write_text(
        path,
        "".join(
            format_mots_row(get_frame(label.frame), ids[label.class_name] + label.track, label.mask)
            for label in clip.labels
        ),
    )


@pytest.mark.parametrize(
    ("truth", "results", "name"),
    [("cvat", "plain.txt", "person"), ("cvat", "boxmot.txt", "person"), ("mot17", "boxmot.txt", "pedestrian")],
)
def test_results_that_state_no_class_take_the_only_class_of_the_truth(truth, results, name):
    paths = CLASS_CASE / truth / "gt/gt.txt", CLASS_CASE / results
    assert {name: scores["MOTA"] for name, scores in evaluate(*paths)["combined"].items()} == {name: 100}
    assert score_labels(*map(read_labels, paths))[name].scores()["MOTA"] == 100


def test_unclassified_results_in_a_sequence_without_objects_are_false_positives_of_that_class(tmp_path):
    clip = make_moving_clip(range(4), ["sheep"], "b")
    truth = export_clips(tmp_path / "truth", "mot", replace(clip, name="a", labels=[]), clip)
    for name in "ab":
        write_mot(tmp_path / f"results/{name}.txt", clip)
    combined = evaluate(truth, tmp_path / "results")["combined"]
    assert {name: (scores["TP"], scores["FP"]) for name, scores in combined.items()} == {"sheep": (4, 4)}


@pytest.mark.parametrize("classes", [["car"], ["car", "pedestrian"]])
def test_classes_are_ignored_when_one_side_is_davis(tmp_path, classes):
    davis_directory = export_clips(tmp_path / "davis", "davis", make_moving_clip(range(4), ["object"] * len(classes)))
    (davis_directory / "meta.json").unlink()
    classified_directory = export_clips(tmp_path / "classified", "kitti-mots", make_moving_clip(range(4), classes))
    assert get_hota(evaluate(davis_directory, classified_directory)) == {"object": 100}
    assert list(get_hota(evaluate(classified_directory, davis_directory)).values()) == [100]


@pytest.mark.parametrize(
    ("truth", "results", "message"),
    [
        (["pedestrian"], ["person"], "person=pedestrian"),
        (["car", "pedestrian"], ["car", "person"], "person=pedestrian"),
        (["car", "pedestrian"], ["vehicle", "person"], "vehicle=car|person=pedestrian"),
    ],
)
def test_differing_class_names_are_rejected_until_mapped(tmp_path, truth, results, message):
    clips = [make_moving_clip(range(4), classes) for classes in (truth, results)]
    paths = [export_clips(tmp_path / str(index), "coco", clip) for index, clip in enumerate(clips)]
    with pytest.raises(InputError, match=f'--map "({message})"'):
        evaluate(*paths)
    with pytest.raises(InputError, match="--map"):
        score_labels(clips[0].labels, clips[1].labels)
    assert get_hota(evaluate(*paths, class_map=dict(zip(results, truth, strict=True)))) == dict.fromkeys(truth, 100)


def test_an_extra_or_a_missing_class_is_scored():
    all_labels = make_moving_clip(range(4), ["car", "pedestrian"]).labels
    car_labels = [label for label in all_labels if label.class_name == "car"]
    assert (
        score_labels(car_labels, all_labels)["pedestrian"].counts["FP"]
        == score_labels(all_labels, car_labels)["pedestrian"].counts["FN"]
        == 4
    )


def test_result_class_numbers_are_resolved_or_rejected(tmp_path):
    clip = make_moving_clip(range(4), ["sheep", "pedestrian"])
    truth = write_mot(tmp_path / "truth/gt.txt", clip, {"sheep": 1, "pedestrian": 2}, confidence=1)
    write_text(tmp_path / "truth/labels.txt", "sheep\npedestrian\n")
    same_numbers = write_mot(tmp_path / "same.txt", clip, {"sheep": 1, "pedestrian": 2})
    assert get_hota(evaluate(truth, same_numbers)) == {"sheep": 100, "pedestrian": 100}
    with pytest.raises(InputError, match="--map"):
        evaluate(truth, write_mot(tmp_path / "from_zero.txt", clip, {"sheep": 0, "pedestrian": 1}))
    with pytest.raises(InputError, match=r'state no class.*--map "sheep=pedestrian"'):
        evaluate(truth, write_mot(tmp_path / "none.txt", clip))
    pedestrians = replace(clip, labels=[label for label in clip.labels if label.class_name == "pedestrian"])
    assert get_hota(evaluate(truth, write_mot(tmp_path / "part.txt", pedestrians))) == {"sheep": 0, "pedestrian": 100}


@pytest.mark.parametrize(("truth", "results"), [("truth", "results"), ("step2.xml", "tracker.txt")])
def test_truth_on_every_nth_frame_is_scored_on_those_frames(truth, results):
    report = evaluate(SPARSE_CASE / truth, SPARSE_CASE / results)
    assert list(get_hota(report).values()) == [100] and "Left out" in report["notes"][0]


@pytest.mark.parametrize("truth_format", [*MASK_FORMATS, *BOX_FORMATS])
@pytest.mark.parametrize("frames", [range(0, 12, 4), range(3, 12, 3), range(4, 9), range(5), range(1, 12)], ids=str)
def test_an_export_of_some_frames_scores_results_on_all_frames(tmp_path, truth_format, frames):
    full_clip = make_moving_clip(range(12), directory=tmp_path)
    truth = export_clips(tmp_path / "truth", truth_format, make_moving_clip(frames, directory=tmp_path))
    for result_format in ("kitti-mots", "mots20", "davis", "cvat"):
        results = export_clips(tmp_path / result_format, result_format, full_clip)
        assert get_hota(evaluate(truth, results)) == {"car": 100, "pedestrian": 100}, result_format


@pytest.mark.parametrize("frames", [range(0, 12, 4), range(4, 9)], ids=str)
def test_exports_of_a_sampled_or_trimmed_sequence_agree_in_any_two_formats(tmp_path, frames):
    formats = ["kitti-mots", "mots20", "cvat", "davis", "coco", "mot"]
    paths = {
        name: export_clips(tmp_path / name, name, make_moving_clip(frames, directory=tmp_path)) for name in formats
    }
    for truth, results in product(formats, formats):
        report = evaluate(paths[truth], paths[results], boxes=results == "mot" or None)
        assert get_hota(report) == {"car": 100, "pedestrian": 100}, (truth, results)


@pytest.mark.parametrize("truth_format", ["davis", "mots20"])
@pytest.mark.parametrize("first", [0, 1])
def test_results_numbered_by_index_align_with_sampled_truth(tmp_path, truth_format, first):
    clip = make_moving_clip(range(0, 16, 4))
    results = write_mots(tmp_path / "results.txt", clip, lambda frame: frame // 4 + first)
    assert set(get_hota(evaluate(export_clips(tmp_path / "truth", truth_format, clip), results)).values()) == {100}


def test_sampled_text_truth_is_detected(tmp_path):
    truth = write_mots(tmp_path / "truth.txt", make_moving_clip(range(0, 12, 3)))
    results = write_mots(tmp_path / "results.txt", make_moving_clip(range(12)))
    assert get_hota(evaluate(truth, results)) == {"car": 100, "pedestrian": 100}
    assert evaluate(truth, results, frames="all")["combined"]["car"]["FP"] == 8


@pytest.mark.parametrize("frames", [range(3), range(7), [1, 2, 7, 11]], ids=str)
def test_possibly_partial_text_truth_requires_a_frame_selection(tmp_path, frames):
    truth = write_mots(tmp_path / "truth.txt", make_moving_clip(frames))
    results = write_mots(tmp_path / "results.txt", make_moving_clip(range(12)))
    with pytest.raises(InputError, match=r"empty or unlabelled; choose --frames labelled"):
        evaluate(truth, results)
    assert get_hota(evaluate(truth, results, frames="labelled")) == {"car": 100, "pedestrian": 100}
    assert evaluate(truth, results, frames="all")["combined"]["car"]["FP"] == 12 - len(frames)


def test_results_missing_many_frames_require_a_frame_selection(tmp_path):
    truth = export_clips(tmp_path / "truth", "davis", make_moving_clip(range(10)))
    results = export_clips(tmp_path / "results", "davis", make_moving_clip(range(10)))
    for path in sorted(results.rglob("*.png"))[5:]:
        path.unlink()
    (results / "maskloop.json").unlink(missing_ok=True)
    with pytest.raises(InputError, match=r"10 of the 20 ground-truth objects lie on frames that .* lacks"):
        evaluate(truth, results)
    assert evaluate(truth, results, frames="all")["combined"]["car"]["FN"] == 5
    assert evaluate(truth, results, frames="labelled")["combined"]["car"]["FN"] == 0


def test_inputs_without_a_common_frame_are_rejected(tmp_path):
    truth = export_clips(tmp_path / "truth", "davis", make_moving_clip(range(3)))
    with pytest.raises(InputError, match="no labelled frame in common"):
        evaluate(truth, export_clips(tmp_path / "results", "davis", make_moving_clip(range(8, 12))))


def test_a_result_on_a_box_without_a_mask_is_not_a_false_positive():
    results = make_moving_clip(range(4), ["car"]).labels
    truth = [label._replace(mask=None) if label.frame % 2 else label for label in results]
    assert score_labels(truth, results)["car"].scores().items() >= {"TP": 2, "FP": 0, "FN": 0}.items()


def test_a_box_between_the_parts_of_an_ignore_region_is_a_false_positive():
    corners = Mask.from_box(Box(0, 0, 9, 9), 60, 60) | Mask.from_box(Box(50, 50, 60, 60), 60, 60)
    truth = [Label(0, IGNORE, None, mask=corners), Label(0, "car", 1, Box(40, 0, 50, 9))]
    results = [Label(0, "car", 1, Box(20, 20, 30, 30)), Label(0, "car", 2, Box(1, 1, 8, 8))]
    assert [
        label.result.track for label in score_labels(truth, results, boxes=True)["car"].mistakes if label.result
    ] == [1]


def test_mot_ground_truth_scores_100_against_itself(data_directory):
    truth = data_directory / "mot/MOT17-09/gt/gt.txt"
    assert get_hota(evaluate(truth, truth)) == {"pedestrian": 100}


def test_read_options_apply_only_to_the_input_that_needs_them(tmp_path):
    for name, first in (("gt.txt", 1), ("results.txt", 0)):
        (tmp_path / name).write_text(
            "".join(f"{first + index},1,{10 + 40 * index},10,20,20,1,1,1\n" for index in range(4))
        )
    with pytest.raises(InputError, match="--count-from"):
        evaluate(tmp_path / "gt.txt", tmp_path / "results.txt")
    report = evaluate(tmp_path / "gt.txt", tmp_path / "results.txt", options=ReadOptions(count_from=0))
    assert report["combined"]["pedestrian"]["MOTA"] == 100
