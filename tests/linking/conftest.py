"""Fixtures for the tracker tests: a tiny encoder and a synthetic crowd."""

import pytest

from harness.synthetic_crowd import SyntheticCrowd
from harness.tiny_models import save_tiny_resnet
from maskloop.progress import ignore_progress
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.tracking.consistency.encoders import load_encoder
from maskloop_models.tracking.consistency.feature_extraction import FeatureExtractor


@pytest.fixture(scope="package")
def encoder(tmp_path_factory):
    return str(save_tiny_resnet(tmp_path_factory.mktemp("tiny-resnet")))


@pytest.fixture(scope="package")
def feature_extractor(encoder):
    executor = InferenceExecutor("cpu")
    return FeatureExtractor(load_encoder(encoder, executor, ignore_progress), executor)


@pytest.fixture(scope="package")
def crowd():
    return SyntheticCrowd()
