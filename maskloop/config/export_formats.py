"""Export format names, kept outside `formats` so that the command line can list them without importing NumPy."""

from typing import Literal

ExportFormat = Literal[
    "kitti-mots", "mots20", "kitti-tracking", "mot", "cvat", "cvat-mots", "davis", "youtube-vis", "coco", "yolo", "mp4"
]
BOX_FORMATS: tuple[ExportFormat, ...] = ("mot", "kitti-tracking")

# How a format without ignore regions exports a frame that has one: omit the frame, paint the region gray in its image,
# or keep the frame unchanged, which is suitable only for evaluation.
IgnoredFramePolicy = Literal["drop", "paint", "keep"]
