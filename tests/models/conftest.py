"""Fixtures for the tests of the mask engine."""

import pytest

from harness.street_scene import load_street_scene
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.runtime.hub import resolve_model_directory
from maskloop_models.runtime.tensor_cache import TensorCache
from maskloop_models.segmentation.sam2_engine import Sam2Engine


@pytest.fixture(scope="package")
def engine(real_model):
    return Sam2Engine.from_pretrained(
        resolve_model_directory(real_model, None), real_model, InferenceExecutor(), TensorCache(500)
    )


@pytest.fixture(scope="package")
def street_scene(sample):
    return load_street_scene(sample)
