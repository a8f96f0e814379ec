"""HOTA and its submetrics (Luiten et al. 2021)."""

import numpy as np

from maskloop.metrics.assignment import match_pairs_per_frame
from maskloop.metrics.iou_pairs import EPSILON, FloatArray, SparseIouMatrix

ALPHA_THRESHOLDS = np.arange(0.05, 0.99, 0.05)
HOTA_SUMS_SHAPE = (5, len(ALPHA_THRESHOLDS))


def compute_hota_sums(pairs: SparseIouMatrix) -> FloatArray:
    """Return sums that are additive over sequences, float64 of shape (5, len(ALPHA_THRESHOLDS)).

    The rows are the match count, and the sums over matches of IoU, AssA, AssRe and AssPr.
    """
    truth_tracks, result_tracks, track_pair_indices = pairs.track_pairs
    truth_length, result_length = (
        np.bincount(pairs.truth.tracks)[truth_tracks],
        np.bincount(pairs.results.tracks)[result_tracks],
    )
    iou = pairs.iou
    iou_totals = np.bincount(pairs.columns, iou)[pairs.columns] + np.bincount(pairs.rows, iou)[pairs.rows] - iou
    soft_match_counts = np.bincount(track_pair_indices, iou / iou_totals)
    alignment = soft_match_counts / (truth_length + result_length - soft_match_counts)
    is_matched = match_pairs_per_frame(pairs, alignment[track_pair_indices] * iou)
    iou, track_pair_indices = iou[is_matched], track_pair_indices[is_matched]
    sums = np.zeros(HOTA_SUMS_SHAPE)
    for index, alpha in enumerate(ALPHA_THRESHOLDS):
        is_above_alpha = iou >= alpha - EPSILON
        match_counts = np.bincount(track_pair_indices[is_above_alpha], minlength=len(truth_tracks))
        divisors = truth_length + result_length - match_counts, truth_length, result_length
        sums[:, index] = (
            is_above_alpha.sum(),
            iou[is_above_alpha].sum(),
            *((match_counts * match_counts / divisor).sum() for divisor in divisors),
        )
    return sums


def compute_hota_scores(sums: FloatArray, truth_count: int, result_count: int) -> dict[str, float]:
    """Return HOTA and its submetrics in percent, averaged over thresholds, from the `sums` of `compute_hota_sums`."""
    match_counts, iou_sums, *association_sums = sums
    ass_a, ass_re, ass_pr = (row / np.maximum(1, match_counts) for row in association_sums)
    det_a = match_counts / np.maximum(1, truth_count + result_count - match_counts)
    submetrics = {
        "HOTA": np.sqrt(det_a * ass_a),
        "DetA": det_a,
        "AssA": ass_a,
        "DetRe": match_counts / max(1, truth_count),
        "DetPr": match_counts / max(1, result_count),
        "AssRe": ass_re,
        "AssPr": ass_pr,
        "LocA": np.where(match_counts > 0, iou_sums / np.maximum(1, match_counts), 1),
    }
    return {name: 100 * float(values.mean()) for name, values in submetrics.items()}
