"""Fixtures for the pre-labeling tests. A test that uses the trained model is marked slow."""

import pytest

from harness.synthetic_scene import SyntheticScene


@pytest.fixture
def scene(app_context, client, tmp_path):
    return SyntheticScene(app_context, client, tmp_path)


@pytest.fixture(scope="session")
def trained_prelabeler(tmp_path_factory):
    """A tiny TrackR-CNN trained on synthetic clips, with tuned thresholds."""
    import torch

    from harness.synthetic_clips import CLASSES, render_random_clip
    from maskloop_models.runtime.executor import InferenceExecutor, set_thread_count
    from maskloop_models.trackrcnn.config import TrackRcnnConfig
    from maskloop_models.trackrcnn.evaluation import tune_thresholds_and_evaluate
    from maskloop_models.trackrcnn.network import TrackRcnn
    from maskloop_models.trackrcnn.prelabeler import TrackRcnnPrelabeler
    from maskloop_models.trackrcnn.training import TrackRcnnTrainer

    torch.manual_seed(0)
    executor, network = InferenceExecutor("cpu"), TrackRcnn(TrackRcnnConfig(classes=CLASSES, size="tiny"))
    clips = [render_random_clip(seed) for seed in range(60)]
    # Floating-point rounding makes the result differ between processors. With 300 steps, a third of the trainings fail
    # a test.
    trainer = TrackRcnnTrainer(network, clips, 600, executor, tmp_path_factory.mktemp("features"))
    set_thread_count(1)  # Extra threads mostly wait for each other when other tests share the cores.
    while trainer.completed_steps < trainer.total_steps:
        trainer.run_step()
    prelabeler = TrackRcnnPrelabeler(network, executor)
    tune_thresholds_and_evaluate(prelabeler, clips[:20], clips[:1])
    return prelabeler


@pytest.fixture(scope="session")
def save_model_file(trained_prelabeler, tmp_path_factory):
    """A function that saves the trained model to a file, with `card_overrides` applied to its card."""
    from safetensors.torch import save_file

    from maskloop_server.model_registry.cards import ModelCard

    def save_model(name="drawn", **card_overrides):
        card = {"kind": "trackrcnn", "start": "random weights", "trained_on": {"masks": 2000}, "scores": {}}
        card |= {
            "config": trained_prelabeler.network.config.model_dump(mode="json"),
            "score": 70,
            "score_name": "sMOTSA",
        }
        path = tmp_path_factory.mktemp("model") / f"{name}.safetensors"
        save_file(
            trained_prelabeler.network.state_dict(),
            path,
            ModelCard(**{"baseline": None} | card | card_overrides).to_metadata(),
        )
        return path

    return save_model


@pytest.fixture(scope="session")
def tiny_detector(tmp_path_factory):
    from harness.tiny_models import save_tiny_detector

    return save_tiny_detector(tmp_path_factory.mktemp("tiny-yolos"))
