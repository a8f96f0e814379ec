"""The schemas of training options and trained models."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from maskloop.config.trackrcnn import AssociationMechanism, TemporalComponent, TrackRcnnBaseline, TrackRcnnSize
from maskloop_server.core.schemas import RequestSchema
from maskloop_server.core.types import SingleLineText
from maskloop_server.jobs.schemas import JobView
from maskloop_server.model_registry.cards import ModelCard

MAX_STEPS = 1_000_000


class TrackRcnnOptions(RequestSchema):
    size: TrackRcnnSize | None = None  # The default is "full" on a GPU, and otherwise "small".
    temporal: TemporalComponent = "2xconv3d"
    # The default is "mask-iou" for the small size, and otherwise "association".
    mechanism: AssociationMechanism | None = None
    baseline: TrackRcnnBaseline | None = None  # It overrides `temporal` and `mechanism`.
    steps: Annotated[int, Field(ge=1, le=MAX_STEPS)] | None = None
    # This fraction at the end of each sequence is held out if the project has no validation sequences.
    hold_out: Annotated[float, Field(ge=0.05, le=0.9)] = 0.2
    start_model: SingleLineText | None = None  # It names a model of the project to fine-tune.


class NewTraining(TrackRcnnOptions):
    """What the API accepts. It names no file or folder of the server's."""

    start: Literal["coco", "facebook/detr-resnet-50", "timm/resnet18.a1_in1k"] | None = None


class TrainingParams(TrackRcnnOptions):
    start: str | None = None  # This is "coco", "random", a hub model, or a path that the workers can read.
    validation: list[str] = Field(default_factory=list)  # These sequences replace the project's validation split.


class ModelView(ModelCard):
    id: int
    name: str
    created_at: datetime
    uploaded: bool
    curves: dict[str, list[list[float]]]  # It maps each loss name to [step, value] pairs.
    finished: bool = False
    usable: bool = False  # It is true if `prelabel` can use the model.
    best: bool = False  # It is true for the best model of its kind, if that exceeds its baseline.
    job: JobView | None = None  # It is set until the training has finished.
