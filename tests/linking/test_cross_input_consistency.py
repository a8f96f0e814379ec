"""The components of cross-input consistency, checked against hand-computed values and reference implementations."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from maskloop.config.tracker import TrackerTrainingConfig
from maskloop_models.tracking.consistency.detection_sequence import DetectionSequence
from maskloop_models.tracking.consistency.losses import compute_joint_loss, compute_spatial_loss, compute_visual_loss
from maskloop_models.tracking.consistency.network import ConsistencyNetwork
from maskloop_models.tracking.consistency.reachability import ReachabilityIndex
from maskloop_models.tracking.consistency.transitions import (
    compute_consistency_loss,
    compute_transition_matrix,
    rescale_absent_column,
)
from maskloop_models.tracking.consistency.window_sampler import WindowSampler
from maskloop_models.tracking.matching import compute_box_iou

LOGITS = torch.tensor([[-23.0, -2], [-1, -1], [16, -15]])
ZERO = torch.tensor(0.0)


def make_true_mask(*shape):
    return torch.ones(shape, dtype=torch.bool)


def make_random_sequence(seed, length=40, video="a"):
    generator = torch.Generator().manual_seed(seed)
    frame_indexes = torch.randint(length, (3 * length,), generator=generator).sort().values
    corners = torch.rand(len(frame_indexes), 2, generator=generator) * 200
    boxes, features = torch.cat([corners, corners + 20], 1), torch.randn(len(frame_indexes), 8, generator=generator)
    return DetectionSequence(video, (220, 220), torch.zeros(length, 2), frame_indexes, boxes, features)


def test_transitions_and_loss_match_hand_computed_values():
    matrix = compute_transition_matrix(LOGITS, ZERO, make_true_mask(3), make_true_mask(2))
    assert matrix.numpy() == pytest.approx(np.array([[0, 0.1192, 0.3333], [0, 0.2119, 0.3333], [1, 0, 0]]), abs=1e-4)
    assert rescale_absent_column(matrix, make_true_mask(3))[:, -1].tolist() == pytest.approx(
        [0.4926, 0.4926, 0], abs=1e-4
    )
    assert compute_consistency_loss(matrix, matrix, make_true_mask(3, 2), make_true_mask(3)).item() == pytest.approx(
        0.8685, abs=1e-4
    )


def test_predicting_all_tracks_absent_has_a_high_loss():
    matrix = compute_transition_matrix(torch.full((10, 10), -50.0), ZERO, make_true_mask(10), make_true_mask(10))
    assert compute_consistency_loss(matrix, matrix, make_true_mask(10, 10), make_true_mask(10)).item() == pytest.approx(
        4.625, abs=1e-3
    )


def test_padding_affects_neither_loss_nor_gradients():
    logits = torch.nn.functional.pad(LOGITS, (0, 3, 0, 2), value=30).requires_grad_()
    rows, columns = torch.arange(5) < 3, torch.arange(5) < 2
    matrix = compute_transition_matrix(logits, ZERO, rows, columns)
    (loss := compute_consistency_loss(matrix, matrix, make_true_mask(5, 5), rows)).backward()
    assert loss.item() == pytest.approx(0.8685, abs=1e-4)
    assert logits.grad.isfinite().all() and not logits.grad[3:].any() and not logits.grad[:, 2:].any()


def test_agreement_on_unreachable_pairs_has_a_high_loss():
    matrix = compute_transition_matrix(40 * torch.eye(2) - 20, ZERO, make_true_mask(2), make_true_mask(2))
    assert compute_consistency_loss(matrix, matrix, torch.eye(2).bool(), make_true_mask(2)) < 1e-3
    assert compute_consistency_loss(matrix, matrix, ~torch.eye(2).bool(), make_true_mask(2)) > 10


@given(st.integers(0, 1000), st.integers(0, 20))
def test_reachability_matches_a_reference_flood_fill(seed, start):
    clip = make_random_sequence(seed)
    frame_indexes, padded = clip.frame_indexes.tolist(), clip.stabilized_boxes.numpy() + np.array([-10, -10, 10, 10])
    overlaps = compute_box_iou(padded, padded) >= 0.1
    labels = {index: {index} for index, frame_index in enumerate(frame_indexes) if frame_index == start}
    initial_indexes = list(labels)
    later_indexes = [index for index, frame_index in enumerate(frame_indexes) if start < frame_index <= start + 16]
    for index in later_indexes:
        parents = [
            other for other in labels if 0 < frame_indexes[index] - frame_indexes[other] <= 9 and overlaps[index, other]
        ]
        labels[index] = set().union(*(labels[parent] for parent in parents))

    reachability = ReachabilityIndex([other := make_random_sequence(0, 5), clip], 16)
    rows, columns = (
        torch.tensor(indexes, dtype=torch.long) + len(other.frame_indexes)
        for indexes in (initial_indexes, later_indexes)
    )
    assert reachability.get_reachability_mask(rows, columns).tolist() == [
        [row in labels[index] for index in later_indexes] for row in initial_indexes
    ]
    assert torch.equal(
        reachability.get_reachability_mask(columns, rows), reachability.get_reachability_mask(rows, columns).T
    )


def test_windows_stay_in_their_clip_and_negatives_come_from_another_video():
    clips = [make_random_sequence(1, video="a"), make_random_sequence(2, video="b")]
    windows = WindowSampler(clips).sample_strided_windows(torch.Generator().manual_seed(0))
    clip_indexes = windows.initial_detections[:, :1] // 120
    assert ((windows.later_detections // 120 == clip_indexes) | (windows.later_detections < 0)).all()
    assert ((windows.cross_video_negatives // 120 != clip_indexes) | (windows.cross_video_negatives < 0)).all() and (
        windows.cross_video_negatives >= 0
    ).any()


def test_each_loss_has_gradients_only_for_its_matchers():
    sampler, generator = WindowSampler([make_random_sequence(3)]), torch.Generator().manual_seed(0)
    matchers = ConsistencyNetwork(TrackerTrainingConfig(), 8, generator)
    windows = sampler.sample_strided_windows(generator)

    def get_trained_modules(loss):
        matchers.zero_grad()
        loss.backward()
        gradients = {name: weight.grad for name, weight in matchers.named_parameters() if weight.grad is not None}
        return {name.partition(".")[0] for name, gradient in gradients.items() if gradient.any()} - {"absent"}

    assert get_trained_modules(compute_visual_loss(matchers, sampler.embeddings, windows)) == {"visual"}
    assert get_trained_modules(
        compute_spatial_loss(matchers, matchers.visual.compute_embeddings(sampler.embeddings), sampler.boxes, windows)
    ) == {"spatial"}
    assert get_trained_modules(compute_joint_loss(matchers, sampler.embeddings, sampler.boxes, windows)) == {
        "visual",
        "spatial",
    }


def test_relative_matcher_is_invariant_to_translation_and_scale():
    spatial, gap = ConsistencyNetwork(TrackerTrainingConfig(), 8, torch.Generator()).spatial, torch.ones(1)
    trajectory = torch.tensor([[[x, 0.0, x + 20, 40]] for x in range(0, 30, 3)])
    candidates = torch.tensor([[30.0, 0, 50, 40], [24, 0, 44, 40]])

    def compute_logits(transform):
        states = spatial.initialize_states(transform(trajectory[0]))
        for box in trajectory[1:]:
            states = spatial.update_states(states, gap, transform(box))
        return spatial.score_pairs(states, gap, transform(candidates)).logits[0].tolist()

    forward_logit, backward_logit = compute_logits(lambda boxes: boxes)
    assert forward_logit > backward_logit
    assert compute_logits(lambda boxes: 3 * boxes + 500) == pytest.approx([forward_logit, backward_logit], abs=1e-3)
