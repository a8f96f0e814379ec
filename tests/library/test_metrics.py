"""Tests the metrics against computed examples, TrackEval and published scores."""

import json

import numpy as np
import pytest

from harness.label_clips import build_dataset, build_street_clip
from harness.trackeval_baseline import compute_trackeval_report
from maskloop.api import Box, InputError, Label, read_labels, score_labels, write_dataset
from maskloop.formats.readers.mots_text import format_mots_row
from maskloop.masks.mask import Mask
from maskloop.metrics.evaluation import evaluate

TRUTH = "".join(f"{frame} 2001 2 4 40 0X1h3\n{frame} 10000 10 4 40 h3X1\n" for frame in range(4))


@pytest.fixture
def score_text(tmp_path):
    def score_text(results, truth=TRUTH, **options):
        (tmp_path / "truth.txt").write_text(truth)
        (tmp_path / "results.txt").write_text(results)
        return evaluate(tmp_path / "truth.txt", tmp_path / "results.txt", **options)["combined"]["pedestrian"]

    return score_text


def test_scores_and_errors_match_a_computed_example(score_text, tmp_path):
    results = "0 1 2 4 40 0X1h3\n0 3 2 4 40 P4h08\n1 1 2 4 40 0P1P4\n2 4 2 4 40 l1d0`2\n3 2 2 4 40 0X1h3\n"
    expected = {"sMOTSA": 20, "MOTSA": 25, "MOTSP": 280 / 3, "TP": 3, "FP": 1, "FN": 1, "IDS": 1}
    expected |= {"HOTA": 46.4294, "DetA": 55.7895, "AssA": 38.6404, "IDF1": 50}
    assert {name: score_text(results)[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    errors = score_labels(*(read_labels(tmp_path / f"{side}.txt") for side in ("truth", "results")))[
        "pedestrian"
    ].mistakes
    assert [(kind, frame, *(label and label.track for label in labels)) for kind, frame, *labels in errors] == [
        ("miss", 2, 2001, None, None),
        ("false positive", 2, None, 4, None),
        ("switch", 3, 2001, 2, 1),
    ]


def test_iou_of_exactly_half_matches_only_under_the_trackeval_rule(score_text):
    half_mask = Mask.from_pixels(np.arange(160).reshape(40, 4).T < 20)
    assert score_text(format_mots_row(0, 2001, half_mask)).items() >= {"TP": 0, "FP": 1, "FN": 4}.items()
    assert (
        score_text(format_mots_row(0, 2001, half_mask), rule="trackeval").items() >= {"TP": 1, "FP": 0, "FN": 3}.items()
    )


def test_empty_results_score_zero(score_text):
    assert score_text("").items() >= {"sMOTSA": 0, "MOTSA": 0, "MOTSP": 0, "TP": 0, "FP": 0, "FN": 4, "IDS": 0}.items()


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ("0 1 2 4 40 0X1h3\n0 2 1 4 40 0P1P4", "line 2: the mask overlaps the one on line 1"),
        ("0 1 2 4 40 0X1h3\n0 1 2 4 40 h3X1", "line 2: id 1 appears twice"),
        ("0 -1 2 4 40 0X1h3", "line 1: the id is -1"),
        ("0 1 2 40 4 0X1h3", "line 1: the mask is 4x40, but the ground truth is 40x4"),
        ("0 1 Car 0 0 0 1 1 3 3 0 0 0 0 0 0 0", "holds KITTI tracking boxes"),
    ],
)
def test_invalid_results_are_rejected(score_text, results, message):
    with pytest.raises(InputError, match=message):
        score_text(results)


def test_a_missing_sequence_cannot_raise_the_score(tmp_path):
    for path in ("truth/a.txt", "truth/b.txt", "results/a.txt"):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(TRUTH)
    with pytest.raises(InputError, match="no results for sequence b"):
        evaluate(tmp_path / "truth", tmp_path / "results")
    assert list(evaluate(tmp_path / "truth", tmp_path / "results/a.txt")["sequences"]) == ["a"]


def test_seqmap_selects_sequences_and_bounds_their_frames(tmp_path):
    for path in ("truth/a.txt", "truth/b.txt", "results/a.txt"):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(TRUTH)
    (tmp_path / "truth/test.seqmap").write_text("a empty 000000 000001\nb empty 000000 000001\n")
    reports = []
    for last_or_count in (3, 4):
        (tmp_path / "truth/val.seqmap").write_text(f"a empty 000000 00000{last_or_count}\n")
        reports.append(evaluate(tmp_path / "truth", tmp_path / "results"))
    assert reports[0] == reports[1] and list(reports[0]["sequences"]) == ["a"]
    (tmp_path / "short").write_text("a empty 0 2")
    with pytest.raises(InputError, match=r"a\.txt, line 7: frame 3 lies past the end"):
        evaluate(tmp_path / "truth", tmp_path / "results", seqmap=tmp_path / "short")


@pytest.mark.parametrize(
    ("truth", "results"), [("mots20", "kitti-mots"), ("davis", "cvat"), ("cvat", "coco"), ("mot", "kitti-mots")]
)
def test_formats_with_different_frame_numbering_are_aligned(tmp_path, truth, results):
    for format in (truth, results):
        write_dataset(build_dataset(build_street_clip(tmp_path)), tmp_path / format, format)
    combined = evaluate(tmp_path / truth, tmp_path / results)["combined"]
    assert {name: scores["HOTA"] for name, scores in combined.items()} == {
        "car": 100,
        "pedestrian": 100,
        "wild horse": 100,
    }


def test_youtube_vis_results_identify_videos_and_classes_by_number(tmp_path):
    dataset = build_dataset(build_street_clip(), build_street_clip(name="b"))
    write_dataset(dataset, tmp_path / "truth", "youtube-vis", ignored_frames="keep")
    horse_segmentations = [build_street_clip().labels[2].mask.to_coco(), None, None]
    results = [
        {"video_id": video, "category_id": 3, "score": 1, "segmentations": horse_segmentations} for video in (1, 2)
    ]
    (tmp_path / "results.json").write_text(json.dumps(results))
    scores = evaluate(tmp_path / "truth", tmp_path / "results.json")["combined"]["wild horse"]
    assert (scores["TP"], scores["FN"], scores["FP"]) == (2, 2, 0)


def test_in_memory_labels_of_any_class_are_scored():
    truth = [Label(frame, "Sheep", 1, Box(0, 0, 10, 10)) for frame in range(4)]
    scores = score_labels(truth, [Label(frame, "sheep", frame // 2, Box(0, 0, 10, 5)) for frame in range(4)])[
        "sheep"
    ].scores()
    assert (scores["MOTA"], scores["MOTP"], scores["IDF1"]) == (75, 50, 50)


def assert_reports_equal(actual, expected):
    """Assert equal scores, except for classes without objects or results, which only TrackEval lists."""
    for actual_scores, expected_scores in [(actual["combined"], expected["combined"])] + [
        (actual["sequences"][name], scores) for name, scores in expected["sequences"].items()
    ]:
        for name, scores in expected_scores.items():
            if scores["TP"] + scores["FP"] + scores["FN"]:
                assert actual_scores[name] == pytest.approx(scores)


def write_truth_and_results(directory, sequences):
    for name, sides in sequences.items():
        for side, rows in zip(("truth", "results"), sides, strict=True):
            (directory / side).mkdir(exist_ok=True)
            (directory / side / f"{name}.txt").write_text("".join(rows))
    return directory / "truth", directory / "results"


def generate_mask_rows(rng, empty_side):
    """Return truth and result rows of 2x8 masks, so small that many IoUs are exactly 0.5 and many matchings tie."""
    ids, sides = np.array([0, 1001, 1002, 2001, 2002, 2003, 10000]), ([], [])
    for frame in range(14):
        truth = rng.choice(ids, (2, 4), p=[0.2, *[0.14] * 5, 0.1]).repeat(2, 1)
        permuted_ids = np.r_[0, rng.permutation(ids[1:3]), rng.permutation(ids[3:6]), rng.choice([0, 2004])]
        results = np.where(
            rng.random(truth.shape) < 0.7, permuted_ids[ids.searchsorted(truth)], rng.choice(ids[:-1], truth.shape)
        )
        for side, label_map in enumerate((truth, results)):
            if side != empty_side and rng.random() < 0.85:
                object_ids = [
                    object_id for object_id in rng.permutation([*ids, 2004]) if object_id and object_id in label_map
                ]
                sides[side].extend(
                    format_mots_row(frame, object_id, Mask.from_pixels(label_map == object_id))
                    for object_id in object_ids
                )
        if empty_side != 1 and rng.random() < 0.1:
            sides[1].append(format_mots_row(frame, 2009, Mask.create_empty(2, 8)))
    return sides


@pytest.mark.parametrize("seed", range(10))
def test_random_masks_agree_with_trackeval(tmp_path, seed):
    rng = np.random.default_rng(seed)
    empty_sides = [0] if seed == 0 else [None, None, None, 0, 1]
    directories = write_truth_and_results(
        tmp_path, {f"{index:04}": generate_mask_rows(rng, side) for index, side in enumerate(empty_sides)}
    )
    expected = compute_trackeval_report(
        "KittiMOTS", *directories, {f"{index:04}": 14 for index in range(len(empty_sides))}
    )
    assert expected["combined"]["car"]["FP"]
    assert_reports_equal(evaluate(*directories, rule="trackeval"), expected)


def generate_box_rows(rng, frames, format_row):
    """Return rows of densely overlapping boxes on a coarse grid, so that many matchings tie."""
    return [
        format_row(frame, track, *rng.integers(1, 4, 2) * 10, *rng.integers(2, 5, 2) * 10)
        for frame in frames
        for track in rng.permutation(6)[: rng.integers(0, 7)] + 1
    ]


@pytest.mark.parametrize("seed", range(6))
def test_random_mot_boxes_agree_with_trackeval(tmp_path, seed):
    rng, benchmark = np.random.default_rng(seed), "MOT20" if seed % 2 else "MOT17"

    def format_truth_row(*fields):
        flag, class_id = rng.choice([1, 1, 1, 1, 0, 0.9]), rng.choice([1] * 8 + [2, 6, 7, 8, 9, 12])
        return ",".join(map(str, (*fields, flag if class_id == 1 else 0, class_id, 1))) + "\n"

    def format_result_row(*fields):
        return ",".join(map(str, (*fields, rng.choice([0, 0.5]), -1, -1, -1))) + "\n"

    names = [f"{benchmark}-0{index}" for index in range(3)]
    sides = {
        name: [generate_box_rows(rng, range(1, 21), format_row) for format_row in (format_truth_row, format_result_row)]
        for name in names
    }
    directories = write_truth_and_results(tmp_path, sides)
    expected = compute_trackeval_report(
        "MotChallenge2DBox", *directories, dict.fromkeys(names, 20), BENCHMARK=benchmark
    )
    assert expected["combined"]["pedestrian"]["IDS"]
    assert_reports_equal(evaluate(*directories), expected)


@pytest.mark.parametrize("seed", range(3))
def test_random_kitti_boxes_agree_with_trackeval(tmp_path, seed):
    rng = np.random.default_rng(seed)

    def generate_rows(class_names):
        def format_row(frame, track, x, y, width, height):
            class_name, truncation_and_occlusion = (
                rng.choice(class_names),
                f"{rng.choice([0] * 6 + [1])} {rng.choice([0, 1, 2, 2, 3])}",
            )
            box = f"{x} {y} {x + width} {y + height}"
            track_id = -1 if class_name == "DontCare" else track
            return f"{frame} {track_id} {class_name} {truncation_and_occlusion} 0 {box} 1 1 1 1 1 1 1\n"

        return generate_box_rows(rng, range(40), format_row)

    class_names = ["Car", "Pedestrian"]
    sides = {
        name: [generate_rows([*class_names * 3, "Van", "Person", "DontCare", "Tram"]), generate_rows(class_names)]
        for name in ("0000", "0001")
    }
    truth, results = write_truth_and_results(tmp_path, sides)
    (tmp_path / "evaluate_tracking.seqmap.training").write_text("0000 empty 000000 000040\n0001 empty 000000 000040\n")
    truth = truth.rename(tmp_path / "label_02")
    assert_reports_equal(evaluate(truth, results), compute_trackeval_report("Kitti2DBox", tmp_path, results))


def test_mot17_agrees_with_trackeval(data_directory):
    truth, results = data_directory / "scoring/mot17/gt", data_directory / "scoring/mot17/mpntrack"
    lengths, layout = dict.fromkeys(path.stem for path in results.iterdir()), "{gt_folder}/{seq}/gt/gt.txt"
    assert_reports_equal(
        evaluate(truth, results),
        compute_trackeval_report("MotChallenge2DBox", truth, results, lengths, GT_LOC_FORMAT=layout),
    )


@pytest.mark.parametrize(
    ("rule", "expected_car_scores"),
    [("paper", [76.17, 87.79, 87.17, 7276, 134, 753, 93]), ("trackeval", [76.17, 87.81, 87.16, 7277, 133, 752, 94])],
)
def test_trackrcnn_scores_match_the_published_values(data_directory, rule, expected_car_scores):
    report = evaluate(
        data_directory / "scoring/kitti_mots/gt", data_directory / "scoring/kitti_mots/trackrcnn", rule=rule
    )
    names = "sMOTSA", "MOTSA", "MOTSP", "TP", "FP", "FN", "IDS", "HOTA", "IDF1"
    assert {name: [round(scores[key], 2) for key in names] for name, scores in report["combined"].items()} == {
        "car": [*expected_car_scores, 72.26, 78.81],
        "pedestrian": [46.80, 65.13, 75.70, 2525, 267, 822, 78, 42.11, 53.88],
    }
    assert round(report["sequences"]["0006"]["car"]["sMOTSA"], 2) == 85.55
