"""Compare a YOLO export, as Ultralytics loads and fills it, with the MOTS text that it was made from.

python -m benchmarks.consumers.check_ultralytics YOLO_EXPORT TRUTH.txt
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import yaml
from ultralytics.data.dataset import YOLODataset
from ultralytics.data.utils import polygon2mask

from maskloop.api import IGNORE, Mask, read_labels


def measure_ious(export_directory: Path, truth_path: Path) -> list[float]:
    """Return, for each true mask, its best IoU with a polygon of its frame."""
    true_masks = defaultdict(list)
    for label in read_labels(truth_path).labels:
        if label.mask and label.class_name != IGNORE:
            true_masks[label.frame].append(label.mask)
    config = yaml.safe_load((export_directory / "data.yaml").read_text())
    dataset = YOLODataset(str(export_directory / config["train"]), data=config, task="segment", augment=False)
    filled_masks = defaultdict(list)
    for entry in dataset.labels:
        height, width = entry["shape"]
        instances = dataset.update_labels_info(dict(entry))["instances"]  # Resamples the polygons, as for training.
        instances.denormalize(width, height)
        for polygon in instances.segments:
            pixels = polygon2mask((height, width), [polygon.reshape(-1)]) > 0
            filled_masks[int(Path(entry["im_file"]).stem)].append(Mask.from_pixels(pixels))
    return [max(map(mask.iou, filled_masks[frame]), default=0) for frame, masks in true_masks.items() for mask in masks]


if __name__ == "__main__":
    ious = measure_ious(*map(Path, sys.argv[1:3]))
    print(f"{len(ious)} masks, mean IoU {np.mean(ious):.4f}, lowest {min(ious):.4f}")
