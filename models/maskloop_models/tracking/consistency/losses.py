"""The matchers' transition matrices for a batch of windows, and the losses of the training schedules."""

import torch
from torch import Tensor

from maskloop_models.tracking.consistency.network import ConsistencyNetwork
from maskloop_models.tracking.consistency.transitions import (
    MASKED_LOGIT,
    compute_consistency_loss,
    compute_transition_matrix,
)
from maskloop_models.tracking.consistency.window_sampler import WindowBatch

_LIKELIHOOD_WEIGHT = 0.2


def compute_visual_loss(matchers: ConsistencyNetwork, features: Tensor, windows: WindowBatch) -> Tensor:
    """Return the first stage's loss: the visual matcher's self-consistency, rewarding confident reachable matches."""
    visual_transitions = _compute_transitions_with_negatives(matchers, features, windows)
    return compute_consistency_loss(
        visual_transitions, visual_transitions, windows.reachability_mask[-1], windows.row_mask[-1]
    )


def compute_spatial_loss(
    matchers: ConsistencyNetwork, embeddings: Tensor, boxes: Tensor, windows: WindowBatch
) -> Tensor:
    """Return the second stage's loss: the spatial matcher's consistency with the frozen visual one at every step."""
    with torch.no_grad():
        visual_transitions = compute_visual_transitions(matchers, embeddings, windows)
    return _compute_agreement_loss(
        visual_transitions,
        *compute_spatial_transitions(matchers, boxes, windows),
        windows.reachability_mask,
        windows.row_mask,
    )


def compute_joint_loss(matchers: ConsistencyNetwork, features: Tensor, boxes: Tensor, windows: WindowBatch) -> Tensor:
    """Return the paper's loss, which trains both matchers on their consistency in each window's last frame."""
    visual_transitions = _compute_transitions_with_negatives(matchers, features, windows)
    spatial_transitions, nll = compute_spatial_transitions(matchers, boxes, windows)
    return _compute_agreement_loss(
        visual_transitions, spatial_transitions[-1], nll[-1], windows.reachability_mask[-1], windows.row_mask[-1]
    )


def compute_visual_transitions(matchers: ConsistencyNetwork, embeddings: Tensor, windows: WindowBatch) -> Tensor:
    """Return (steps, windows, tracks, detections + 1) transitions from the first frame directly to each later one."""
    logits = matchers.visual.score_pairs(embeddings[windows.initial_detections], embeddings[windows.later_detections])
    return compute_transition_matrix(logits, matchers.absent, windows.row_mask, windows.later_detections >= 0)


def compute_spatial_transitions(
    matchers: ConsistencyNetwork, boxes: Tensor, windows: WindowBatch
) -> tuple[Tensor, Tensor]:
    """Return stepwise transitions, (steps, windows, tracks, detections + 1), and negative log likelihoods.

    The latter have no absent column. A track's state is updated only when it and a detection are mutual best matches.
    """
    spatial = matchers.spatial
    states = spatial.initialize_states(boxes[windows.initial_detections])
    gaps = boxes.new_zeros(windows.initial_detections.shape)
    row_indexes = torch.arange(windows.initial_detections.shape[-1])
    matrices, nlls = [], []
    for detection_indexes, elapsed, row_mask in zip(
        windows.later_detections, windows.elapsed_frames, windows.row_mask, strict=True
    ):
        gaps = gaps + elapsed[:, None]
        logits, nll = spatial.score_pairs(states, gaps, boxes[detection_indexes])
        matrix = compute_transition_matrix(logits, matchers.absent, row_mask, detection_indexes >= 0)
        matrices.append(matrix)
        nlls.append(nll)
        best_columns, absent_column = matrix.argmax(-1), detection_indexes.shape[-1]
        is_matched = (
            (best_columns < absent_column) & (matrix.argmax(-2).gather(-1, best_columns) == row_indexes) & row_mask
        )
        matched_boxes = boxes[detection_indexes.gather(-1, best_columns.clamp(max=absent_column - 1))]
        states = torch.where(is_matched[..., None], spatial.update_states(states, gaps, matched_boxes), states)
        gaps = gaps * ~is_matched
    return torch.stack(matrices), torch.stack(nlls)


def _compute_agreement_loss(
    visual_transitions: Tensor, spatial_transitions: Tensor, nll: Tensor, reachable: Tensor, row_mask: Tensor
) -> Tensor:
    """Return the consistency loss plus the negative log likelihood `nll` of the boxes on which both matchers agree.

    Without that term, an imprecise prediction scores as well as a precise one on distant objects, and fails when they
    meet.
    """
    agreement = (visual_transitions * spatial_transitions).detach()[..., :-1] * reachable
    mean_nll = (agreement * nll).sum() / row_mask.sum().clamp(min=1)
    return (
        compute_consistency_loss(spatial_transitions, visual_transitions, reachable, row_mask)
        + _LIKELIHOOD_WEIGHT * mean_nll
    )


def _compute_transitions_with_negatives(matchers: ConsistencyNetwork, features: Tensor, windows: WindowBatch) -> Tensor:
    """Return first-to-last-frame visual transitions, discarding the probability assigned to negatives.

    The negatives, the paper's artificial detections, are the first frame's other objects and those of another video.
    """
    initial_detections, final_detections = windows.initial_detections, windows.later_detections[-1]
    detection_indexes = torch.cat([initial_detections, windows.cross_video_negatives, final_detections], -1)
    unique_indexes, inverse_indexes = detection_indexes.unique(return_inverse=True)
    embeddings = matchers.visual.compute_embeddings(features[unique_indexes])[inverse_indexes]
    logits = matchers.visual.score_pairs(embeddings[:, : initial_detections.shape[-1]], embeddings)
    diagonal = torch.eye(*logits.shape[-2:], dtype=torch.bool)
    matrix = compute_transition_matrix(
        logits.masked_fill(diagonal, MASKED_LOGIT), matchers.absent, windows.row_mask[-1], detection_indexes >= 0
    )
    return matrix[..., -final_detections.shape[-1] - 1 :]
