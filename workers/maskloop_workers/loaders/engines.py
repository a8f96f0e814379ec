"""The process-wide cache of loaded mask engines, which all queue consumers share."""

import gc
import threading

from maskloop.progress import ProgressCallback
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.runtime.hub import resolve_model_directory
from maskloop_models.runtime.tensor_cache import TensorCache
from maskloop_models.segmentation.engine import MaskEngine
from maskloop_models.segmentation.fcn_engine import FcnEngine
from maskloop_models.segmentation.sam2_engine import Sam2Engine
from maskloop_server.core.settings import Settings
from maskloop_server.db.models.projects import EngineName

_load_lock = threading.Lock()
_sam2_engines: dict[str, Sam2Engine] = {}
_fcn_engines: dict[str, FcnEngine] = {}


def get_sam2_engine(settings: Settings, progress: ProgressCallback | None) -> Sam2Engine:
    """Return the engine for `settings.model`, loading it on first use. If `progress` is None, never download it."""
    with _load_lock:
        if settings.model not in _sam2_engines:
            model_directory = resolve_model_directory(settings.model, progress)
            executor, cache = InferenceExecutor(settings.device), TensorCache(settings.cache_mb)
            _sam2_engines[settings.model] = Sam2Engine.from_pretrained(model_directory, settings.model, executor, cache)
            gc.collect()
            gc.freeze()  # Otherwise each full collection traverses all imported objects and delays interactive jobs.
        return _sam2_engines[settings.model]


def get_project_engine(settings: Settings, engine_name: EngineName, progress: ProgressCallback) -> MaskEngine:
    if engine_name == "sam2":
        return get_sam2_engine(settings, progress)
    with _load_lock:
        backbone = settings.fcn_backbone
        if backbone not in _fcn_engines:
            _fcn_engines[backbone] = FcnEngine.from_pretrained(
                resolve_model_directory(backbone, progress), backbone, InferenceExecutor(settings.device)
            )
        return _fcn_engines[backbone]
