"""Prefetching of image features for the first items of the review queue."""

import math
import shutil

import pytest

from harness.synthetic_scene import OBJECTS, make_box_mask
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.runtime.tensor_cache import TensorCache
from maskloop_models.segmentation.sam2_engine import Sam2Engine
from maskloop_workers.cache_prefetch import prefetch_review_features
from maskloop_workers.loaders.engine_inputs import load_track


def test_prefetch_starts_at_the_most_uncertain_frame_and_respects_cache_capacity(scene, tiny_model):
    engine = Sam2Engine.from_pretrained(tiny_model, "tiny", InferenceExecutor(), TensorCache(1))
    track_number, (_, box) = list(OBJECTS.items())[-1]
    scene.store_generated_masks(track_number, {7: make_box_mask(*box)}, uncertainty=0.9)
    with scene.app_context.begin_transaction() as session:
        track = load_track(scene.app_context, session, scene.get_track_id(track_number)).engine_input
    feature_bytes = engine.prefetch_features(track, 12, False)
    engine.predictor.cache = TensorCache(math.ceil(2 * feature_bytes / 2**20))
    assert 1 <= len(list(prefetch_review_features(scene.app_context, engine))) <= 2
    shutil.rmtree(scene.app_context.get_local_path("frames"))
    assert engine.prefetch_features(track, 7, False) == feature_bytes
    with pytest.raises(FileNotFoundError):
        engine.prefetch_features(track, 12, False)
