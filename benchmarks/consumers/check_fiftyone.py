"""Load exports with FiftyOne's default settings, and count what it finds. It imports nothing of Maskloop.

python benchmarks/consumers/check_fiftyone.py DIRECTORY, which has the exports `coco`, `yolo` and `cvat`.
"""

import sys
from pathlib import Path

import fiftyone
import fiftyone.utils.cvat


def report_dataset(name: str, dataset_type: type, labels_field: str, **options: object) -> None:
    dataset = fiftyone.Dataset.from_dir(dataset_type=dataset_type, **options)
    missing_count = sum(not Path(path).is_file() for path in dataset.values("filepath"))
    print(f"{name}: {len(dataset)} samples, {missing_count} without their file, {dataset.count(labels_field)} labels")


if __name__ == "__main__":
    root, types = Path(sys.argv[1]), fiftyone.types
    report_dataset(
        "COCO",
        types.COCODetectionDataset,
        "segmentations.detections",
        data_path=str(root / "coco/images/train"),
        labels_path=str(root / "coco/annotations/instances_train.json"),
    )
    report_dataset(
        "YOLO",
        types.YOLOv5Dataset,
        "ground_truth.polylines",
        yaml_path=str(root / "yolo/data.yaml"),
        label_type="polylines",
    )
    for labels_path in (root / "cvat").glob("*/annotations.xml"):
        _, _, tracks = fiftyone.utils.cvat.load_cvat_video_annotations(str(labels_path))
        print(f"CVAT: {len(tracks)} tracks, {sum(len(track.polygons) for track in tracks)} polygons")
