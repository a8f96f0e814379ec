"""TrackR-CNN's network, losses, training and pretrained weights."""

from urllib.error import URLError

import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional as F
from torchvision.models import resnet18
from torchvision.models.detection import MaskRCNN, maskrcnn_resnet50_fpn

from harness.synthetic_clips import CLASSES, HEIGHT, WIDTH, MovingShape, render_clip, render_random_clip
from maskloop.boxes import Box
from maskloop.errors import InputError
from maskloop.masks.mask import Mask
from maskloop.progress import ignore_progress
from maskloop_models.prelabeling.evaluation import (
    aggregate_scores,
    compute_overall_smotsa,
    evaluate_prelabeler,
    evaluate_tracks,
)
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.trackrcnn import pretrained
from maskloop_models.trackrcnn.config import TrackRcnnConfig
from maskloop_models.trackrcnn.losses import build_mask_targets, compute_batch_hard_triplet_loss
from maskloop_models.trackrcnn.network import TrackRcnn
from maskloop_models.trackrcnn.temporal import SeparableConv3d, create_temporal_block
from maskloop_models.trackrcnn.training import TrackRcnnTrainer
from maskloop_models.trackrcnn.transforms import FrameTransform

CPU = torch.device("cpu")


def create_tiny_network(**options):
    torch.manual_seed(0)
    return TrackRcnn(TrackRcnnConfig(classes=CLASSES, size="tiny", **options))


@pytest.mark.slow
def test_the_trained_model_segments_unseen_synthetic_clips(trained_prelabeler):
    scores = evaluate_prelabeler(trained_prelabeler, [render_random_clip(seed) for seed in range(100, 108)])
    assert scores.keys() == set(CLASSES)
    assert all(class_scores["sMOTSA"] >= 50 for class_scores in scores.values()), scores


@pytest.mark.slow
def test_an_identity_persists_through_an_occlusion(trained_prelabeler):
    # The red pedestrian is occluded in frames 3 and 4. A blue one stands near its last visible position.
    shapes = [MovingShape("pedestrian", 0.0, (12, 18), (114, 18)), MovingShape("pedestrian", 0.6, (36, 47), (40, 47))]
    clip = render_clip("occlusion", shapes, 7, occluder_x_range=(54, 89))
    assert [len(clip.masks[frame]) for frame in clip.frames] == [2, 2, 2, 1, 1, 2, 2]
    (scores,) = evaluate_prelabeler(trained_prelabeler, [clip]).values()
    assert (scores["TP"], scores["IDS"]) == (12, 0) and scores["IDF1"] > 90


@pytest.mark.slow
def test_ground_truth_boxes_are_segmented(trained_prelabeler):
    clip = render_random_clip(100)
    scores = aggregate_scores([evaluate_tracks(clip, trained_prelabeler.segment_ground_truth_boxes(clip).items())])
    assert compute_overall_smotsa(scores) > 60 and not any(class_scores["IDS"] for class_scores in scores.values())


@pytest.mark.parametrize("kind", ["1xconv3d", "2xconv3d"])
def test_the_untrained_3d_block_is_the_identity(kind):
    features = torch.randn(8, 16, 5, 7).relu()
    assert torch.equal(create_temporal_block(kind, 16)(features), features)


def test_the_3d_block_is_a_3d_convolution():
    layer, features = SeparableConv3d(6), torch.randn(8, 6, 5, 7)
    for weight in layer.parameters():
        weight.data.normal_()
    mixed = F.conv3d(features.transpose(0, 1), layer.depthwise, padding=1, groups=6).transpose(0, 1)
    torch.testing.assert_close(layer(features), F.conv2d(mixed, layer.pointwise).relu(), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["1xconvlstm", "2xconvlstm"])
def test_the_lstm_is_causal(kind):
    torch.manual_seed(0)
    block, features = create_temporal_block(kind, 16), torch.rand(5, 16, 6, 6)
    changed = features.clone()
    changed[2] += 1
    assert (block(features) != block(changed)).flatten(1).any(1).tolist() == [False, False, True, True, True]


def test_the_association_loss_matches_a_worked_example():
    # On a line: car 1 at 0 and 1, car 2 at 0.7 and 3, a pedestrian at 0.1 and 0.5, and two of background.
    #   0:   0.2 + 1   - 0.7 = 0.5      1: 0.2 + 1   - 0.3 = 0.9
    #   0.7: 0.2 + 2.3 - 0.3 = 2.2      3: 0.2 + 2.3 - 2   = 0.5
    # The pedestrian has no negative of its class and adds 0. The mean is over all eight RoIs.
    positions = torch.tensor([0, 1, 0.7, 3, 0.1, 0.5, 0.2, 9], requires_grad=True)
    embeddings = positions[:, None] * torch.tensor([0.6, 0.8])
    track_ids, labels = torch.tensor([1, 1, 2, 2, 3, 3, 1, 2]), torch.tensor([1, 1, 1, 1, 2, 2, 0, 0])
    loss = compute_batch_hard_triplet_loss(embeddings, track_ids, labels)
    assert loss.item() == pytest.approx(4.1 / 8)
    loss.backward()
    assert positions.grad.isfinite().all() and not positions.grad[4:].any()


def test_ignore_regions_contribute_no_gradient():
    clip, network = render_clip("one", [MovingShape("car", 0, (20, 30), (20, 30))], 2), create_tiny_network().train()
    transform = FrameTransform.from_frame_source(clip.frame_source, WIDTH)
    right_half = Mask.from_box(Box(64, 0, WIDTH, HEIGHT), HEIGHT, WIDTH)

    def compute_right_edge_gradient(ignore_region):
        feature_maps = {}
        hook = network.backbone.fpn.register_forward_hook(lambda _, __, output: feature_maps.update(output))
        stages = network.backbone.body(transform.transform_frames([clip.frame_source.read_frame(0)] * 8, CPU))
        losses = network.compute_losses(
            stages, transform.shape, [transform.build_target(clip.masks[0], ignore_region, CLASSES, CPU)] * 8
        )
        hook.remove()
        (gradient,) = torch.autograd.grad(sum(losses.values()), feature_maps["0"])
        return gradient[..., 13:].abs().sum()

    assert compute_right_edge_gradient(None) > 0
    assert compute_right_edge_gradient(right_half) == 0
    target = transform.build_target(clip.masks[0], right_half, CLASSES, CPU)
    weights = build_mask_targets(target, torch.tensor([[48.0, 10, 80, 50]]), torch.tensor([0]), 4)[0, 1]
    assert weights.tolist() == [[1, 1, 0, 0]] * 4


@pytest.mark.parametrize("options", [{}, {"temporal": "2xconvlstm"}])
def test_a_resumed_training_matches_an_uninterrupted_one(options, tmp_path):
    clips, executor = [render_random_clip(0)], InferenceExecutor("cpu")
    uninterrupted = TrackRcnnTrainer(create_tiny_network(**options), clips, 4, executor, tmp_path)
    uninterrupted.run_step(), uninterrupted.run_step()
    state = {name: value.clone() for name, value in uninterrupted.get_state().items()}
    network = create_tiny_network(**options)
    network.load_state_dict(state, strict=False)
    resumed = TrackRcnnTrainer(network, clips, 4, executor, tmp_path)
    resumed.restore_state(state)
    for _ in range(2):
        assert resumed.run_step() == pytest.approx(uninterrupted.run_step(), abs=1e-3)
    assert resumed.completed_steps == 4


def test_the_full_size_loads_all_torchvision_mask_rcnn_weights():
    torch.manual_seed(0)
    reference = maskrcnn_resnet50_fpn(weights=None, weights_backbone=None).eval()
    initial_weights = pretrained.convert_coco_weights(reference.state_dict())
    network = TrackRcnn(TrackRcnnConfig(classes=CLASSES, size="full", resnet=initial_weights.resnet_shape)).eval()
    assert (
        isinstance(network, MaskRCNN)
        and pretrained.apply_pretrained_weights(network, initial_weights) == "torchvision's COCO weights"
    )
    added_modules = {
        key.split(".")[-3 if "temporal" in key else 0]
        for key in network.state_dict().keys() - initial_weights.weights.keys()
    }
    assert added_modules == {"temporal", "association"}
    pixels, features = torch.randn(1, 3, 64, 64), torch.randn(2, 1024)
    with torch.no_grad():
        torch.testing.assert_close(network.backbone(pixels)["0"], reference.backbone(pixels)["0"], rtol=1e-2, atol=0.5)
        (actual_scores, actual_boxes), (scores, boxes) = (
            model.roi_heads.box_predictor(features) for model in (network, reference)
        )
    rows = [0, 3, 1]  # COCO's background, car and person.
    torch.testing.assert_close(actual_scores, scores[:, rows])
    torch.testing.assert_close(actual_boxes, boxes.view(2, -1, 4)[:, rows].flatten(1))


def test_pretrained_weights_report_their_source_and_invalid_files_are_rejected(tmp_path, monkeypatch):
    def raise_network_error(**_):
        raise URLError("no network")

    weights = resnet18().state_dict()
    (tmp_path / "config.json").write_text("{}")
    save_file({f"model.encoder.{key}": value for key, value in weights.items()}, tmp_path / "model.safetensors")
    monkeypatch.setattr(pretrained, "maskrcnn_resnet50_fpn", raise_network_error)
    monkeypatch.setattr(pretrained, "DEFAULT_DETECTOR", str(tmp_path))
    initial_weights = pretrained.resolve_pretrained_weights(None, ignore_progress)
    network = TrackRcnn(TrackRcnnConfig(classes=CLASSES, size="small", resnet=initial_weights.resnet_shape))
    expected = f"the backbone of {tmp_path}, since torchvision's COCO weights could not be downloaded"
    assert pretrained.apply_pretrained_weights(network, initial_weights) == expected
    assert torch.equal(network.backbone.body["layer3"][1].conv2.weight, weights["layer3.1.conv2.weight"])
    with pytest.raises(InputError, match="could not be downloaded"):
        pretrained.resolve_pretrained_weights("coco", ignore_progress)
    with pytest.raises(InputError, match="not a safetensors file"):
        pretrained.resolve_pretrained_weights(str(tmp_path / "config.json"), ignore_progress)
    save_file({"other": torch.ones(1)}, tmp_path / "other.safetensors")
    with pytest.raises(InputError, match="holds no ResNet"):
        pretrained.resolve_pretrained_weights(str(tmp_path / "other.safetensors"), ignore_progress)
