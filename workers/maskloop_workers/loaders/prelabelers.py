"""Loads the zero-shot and TrackR-CNN pre-labelers."""

from collections.abc import Mapping
from dataclasses import replace

from pydantic import ValidationError

from maskloop.errors import InputError
from maskloop.progress import ProgressCallback
from maskloop_models.detection.detector import ObjectDetector
from maskloop_models.detection.label_mapping import match_labels_by_name
from maskloop_models.prelabeling.zero_shot import ZeroShotPrelabeler
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.segmentation.crop_predictor import Sam2CropPredictor
from maskloop_models.segmentation.sam2_engine import Sam2Engine
from maskloop_models.tracking.interface import Tracker
from maskloop_models.trackrcnn.config import TrackRcnnConfig
from maskloop_models.trackrcnn.network import TrackRcnn
from maskloop_models.trackrcnn.prelabeler import TrackRcnnPrelabeler
from maskloop_server.context import AppContext
from maskloop_server.db.models.model_registry import TrainedModel
from maskloop_server.db.models.projects import Project
from maskloop_workers.loaders.engines import get_sam2_engine
from maskloop_workers.loaders.model_files import read_model


def load_zero_shot_prelabeler(
    app_context: AppContext,
    project: Project,
    detector_name: str,
    labels: Mapping[str, str],
    tracker: Tracker | None,
    progress: ProgressCallback,
) -> ZeroShotPrelabeler:
    """Return a pre-labeler for `detector_name`. It always uses SAM 2, because the other engine needs training first."""
    shared_engine = get_sam2_engine(app_context.settings, progress)
    # The refinement pass would mostly run on masks that are later dropped, and confident memory makes a reference frame
    # unnecessary.
    config = replace(shared_engine.predictor.config, use_refinement_pass=False, use_reference_frame=False)
    engine = Sam2Engine(
        Sam2CropPredictor(
            shared_engine.predictor.network, shared_engine.executor, shared_engine.predictor.cache, config
        ),
        shared_engine.model_name,
    )
    classes = [object_class.name for object_class in project.classes]
    return ZeroShotPrelabeler(
        ObjectDetector(detector_name, classes, engine.executor, progress, labels), engine, tracker
    )


def load_trackrcnn_prelabeler(
    app_context: AppContext, project: Project, model: TrainedModel, tracker: Tracker | None
) -> TrackRcnnPrelabeler:
    stored_config, weights = read_model(app_context, model)
    try:
        config = TrackRcnnConfig.model_validate(stored_config)
        network = TrackRcnn(config)
        network.load_state_dict(weights)
    except (ValidationError, RuntimeError) as error:
        raise InputError(f"The file of {model.name} does not hold the TrackR-CNN that it describes") from error
    if set(config.thresholds) != set(config.classes) or not all(tensor.isfinite().all() for tensor in weights.values()):
        raise InputError(f"The file of {model.name} is damaged")
    # An uploaded model may spell classes differently or have extra ones. Classes without thresholds are not reported.
    class_mapping = match_labels_by_name(config.classes, [object_class.name for object_class in project.classes])
    thresholds = {
        class_mapping[model_class]: class_thresholds
        for model_class, class_thresholds in config.thresholds.items()
        if model_class in class_mapping
    }
    classes = tuple(class_mapping.get(model_class, model_class) for model_class in config.classes)
    network.config = config.model_copy(update={"classes": classes, "thresholds": thresholds})
    return TrackRcnnPrelabeler(network, InferenceExecutor(app_context.settings.device), tracker)
