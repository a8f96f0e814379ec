"""Tests that third-party programs read the exports."""

import json
import shutil

import datumaro
import numpy as np
import pytest
import trackeval
from pycocotools import mask as coco
from pycocotools.coco import COCO

from harness.label_clips import CLASSES, build_dataset, build_street_clip
from harness.trackeval_baseline import compute_trackeval_report
from maskloop.api import IGNORE, Mask, write_dataset

TRACKEVAL_OBJECTS = [("pedestrian", 1), ("pedestrian", 7), ("pedestrian", 10), (IGNORE, None)]


@pytest.fixture
def export_clip(tmp_path):
    def export_clip(format, **options):
        clip = build_street_clip(tmp_path, **options)
        write_dataset(build_dataset(clip), tmp_path / "out", format, ignored_frames="keep")
        return tmp_path / "out", clip

    return export_clip


@pytest.mark.parametrize(
    ("format", "reader", "path_template", "options"),
    [
        ("kitti-mots", "KittiMOTS", "instances_txt/{seq}.txt", {"SPLIT_TO_EVAL": "train"}),
        ("mots20", "MOTSChallenge", "{seq}/gt/gt.txt", {"SEQMAP_FILE": "seqmaps/train.txt"}),
        ("mot", "MotChallenge2DBox", "{seq}/gt/gt.txt", {"SEQMAP_FILE": "seqmaps/train.txt"}),
        ("kitti-tracking", "Kitti2DBox", "label_02/{seq}.txt", {}),
    ],
)
def test_trackeval_reads_exports_as_ground_truth_and_as_results(
    export_clip, tmp_path, monkeypatch, format, reader, path_template, options
):
    root, _ = export_clip(format, objects=TRACKEVAL_OBJECTS)
    monkeypatch.chdir(root)
    (tmp_path / "results").mkdir()
    rows = (root / path_template.format(seq="0001")).read_text().splitlines(keepends=True)
    (tmp_path / "results/0001.txt").write_text("".join(row for row in rows if not row.endswith(",0,8,1\n")))
    report = compute_trackeval_report(
        reader, root, tmp_path / "results", GT_LOC_FORMAT="{gt_folder}/" + path_template, **options
    )
    assert report["combined"]["pedestrian"].items() >= {"TP": 6, "FP": 0, "FN": 0, "IDF1": 100}.items()


def test_trackeval_reads_davis(export_clip):
    root, _ = export_clip("davis")
    mask_directory = root / "Annotations/480p"
    config = {"GT_FOLDER": str(mask_directory), "TRACKERS_FOLDER": str(mask_directory.parent), "TRACKER_SUB_FOLDER": ""}
    reader = trackeval.datasets.DAVIS(config | {"SEQMAP_FILE": str(root / "ImageSets/2017/train.txt")})
    data = reader.get_preprocessed_seq_data(reader.get_raw_seq_data("480p", "0001"), "general")
    assert (data["num_timesteps"], data["num_gt_ids"]) == (3, 3)
    assert sum(int(coco.area(mask)) for mask in data["gt_dets"][0]) == sum(
        label.mask.area for label in build_street_clip().labels[:3]
    )


def test_trackeval_reads_youtube_vis(export_clip, tmp_path):
    root, clip = export_clip("youtube-vis")
    (root / "train").rename(root / "youtube_vis_train")
    shutil.rmtree(root / "youtube_vis_train/JPEGImages")
    results = tmp_path / "results/youtube_vis_train/run/data"
    results.mkdir(parents=True)
    car_segmentations = [clip.labels[0].mask.to_coco(), None, clip.labels[4].mask.to_coco()]
    (results / "results.json").write_text(
        json.dumps([{"video_id": 1, "category_id": 1, "score": 1, "segmentations": car_segmentations}])
    )
    config = {"GT_FOLDER": f"{root}/", "TRACKERS_FOLDER": f"{tmp_path}/results/", "SPLIT_TO_EVAL": "train"}
    reader = trackeval.datasets.YouTubeVIS(config)
    data = reader.get_preprocessed_seq_data(reader.get_raw_seq_data("run", "0001"), "car")
    assert [scores.max(initial=0) for scores in data["similarity_scores"]] == [1, 0, 1]


def test_pycocotools_reads_coco(export_clip):
    root, clip = export_clip("coco")
    reader = COCO(root / "annotations/instances_train.json")
    assert all((root / "images/train" / image["file_name"]).is_file() for image in reader.imgs.values())
    annotations = reader.loadAnns(reader.getAnnIds(imgIds=1, iscrowd=False))
    assert [
        (reader.cats[annotation["category_id"]]["name"], annotation["track_id"]) for annotation in annotations
    ] == clip.track_keys
    assert [Mask.from_pixels(reader.annToMask(annotation) > 0) for annotation in annotations] == [
        label.mask for label in clip.labels[:3]
    ]
    assert len(reader.getAnnIds(imgIds=1, iscrowd=True)) == len(CLASSES)


@pytest.mark.parametrize(
    ("format", "reader", "directory"),
    [
        ("kitti-mots", "mots", ""),
        ("cvat-mots", "mots", ""),
        ("cvat", "cvat", "0001"),
        ("coco", "coco_instances", ""),
        ("mot", "mot_seq", "0001"),
    ],
)
def test_datumaro_reads_exports(export_clip, format, reader, directory):
    root, clip = export_clip(format)
    dataset = datumaro.Dataset.import_from(str(root / directory), reader)
    names = [label.name for label in dataset.categories()[datumaro.AnnotationType.label]]
    first_item = min(dataset, key=lambda item: item.id)
    assert format == "cvat" or first_item.media.size == (40, 70)  # For CVAT, Datumaro only loads PNGs.
    annotations = {
        (names[annotation.label], annotation.attributes["track_id"], annotation.type.name == "bbox"): annotation
        for annotation in first_item.annotations
        if "track_id" in annotation.attributes
    }
    for label in clip.labels[:3]:
        annotation = annotations[label.class_name, label.track, format == "mot"]
        if format == "mot":  # Datumaro does not convert MOT's 1-based coordinates.
            assert [edge - 1 for edge in annotation.points] == list(label.box)
        elif format == "cvat":
            assert np.array_equal(
                coco.decode(coco.frPyObjects([annotation.points], 40, 70))[..., 0], label.mask.pixels()
            )
        else:
            assert np.array_equal(annotation.image, label.mask.pixels())
