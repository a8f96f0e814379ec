"""Reading, writing and scoring from Python, with neither torch nor a database. See docs/python.md."""

from maskloop.boxes import Box
from maskloop.config.read_options import ReadOptions
from maskloop.datasets.loading import read_dataset
from maskloop.errors import InputError
from maskloop.formats import read_labels, write_dataset
from maskloop.labels import IGNORE, Clip, Dataset, Label
from maskloop.masks.mask import Mask
from maskloop.media.frame_extraction import Sampling, extract_frames
from maskloop.metrics import combine, score_labels
from maskloop.metrics.evaluation import evaluate

__all__ = [
    "IGNORE",
    "Box",
    "Clip",
    "Dataset",
    "InputError",
    "Label",
    "Mask",
    "ReadOptions",
    "Sampling",
    "combine",
    "evaluate",
    "extract_frames",
    "read_dataset",
    "read_labels",
    "score_labels",
    "write_dataset",
]
