"""Tests the ranking of the review queue and the uncertainty penalties."""

from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from maskloop.active_learning.ranking import rank_review_queue, recommend_keyframes
from maskloop.active_learning.uncertainty import UncertaintyEstimate, apply_area_change_penalty, apply_overlap_penalty


@given(st.dictionaries(st.tuples(st.integers(1, 3), st.integers(0, 30)), st.floats(0, 1)))
def test_ranking_lists_each_mask_once_and_starts_with_the_most_uncertain(uncertainties):
    order = list(
        rank_review_queue(
            [track for track, _ in uncertainties],
            [frame for _, frame in uncertainties],
            values := [*uncertainties.values()],
        )
    )
    assert sorted(order) == list(range(len(uncertainties)))
    assert [values[index] for index in order[:1]] == sorted(values)[-1:]


def test_consecutive_items_are_not_adjacent_frames():
    frames, uncertainties = [*range(20), 5], [0.9 - abs(frame - 10) / 100 for frame in range(20)] + [0.6]
    order = list(rank_review_queue([1] * 20 + [2], frames, uncertainties))
    assert order[:2] == [10, 20]
    assert all(abs(index - next_index) > 3 for index, next_index in pairwise(order[2:12]))


def test_recommended_keyframes_shift_toward_uncertain_frames():
    frames = list(range(100, 140))
    assert recommend_keyframes(frames, [0.0] * 39 + [0.01]) == [110, 130]
    assert min(recommend_keyframes(frames, [0.0] * 20 + [1.0] * 20)) > 115
    assert recommend_keyframes([7], [0.5]) == [7]


def test_penalties_raise_uncertainty_and_set_the_reason():
    confident = UncertaintyEstimate(0.05, "looks right")
    assert apply_area_change_penalty(confident, 0.5, [0.45, 0.1]) == apply_overlap_penalty(confident, 0, 7) == confident
    area_penalized, overlap_penalized = (
        apply_area_change_penalty(confident, 0.2, [0.5]),
        apply_overlap_penalty(confident, 0.3, 7),
    )
    assert (area_penalized.is_uncertain, area_penalized.reason) == (True, "area jumps")
    assert (overlap_penalized.is_uncertain, overlap_penalized.reason) == (True, "contested with track 7")
