"""Hypothesis strategies for binary masks."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

image_shapes = st.tuples(st.integers(1, 12), st.integers(1, 12))


def build_pixel_stack_strategy(min_count, max_count):
    """Return a strategy for lists of `min_count` to `max_count` bool arrays of one shape (height, width)."""
    return image_shapes.flatmap(lambda shape: st.lists(arrays(np.bool_, shape), min_size=min_count, max_size=max_count))
