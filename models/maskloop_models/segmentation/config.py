"""Inference options of the SAM 2 engine."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Sam2EngineConfig:
    """Inference options. The benchmark's ablations measure the effect of each."""

    # Each pair is an upper limit on the geometric mean of a window's sides and the crop size below it, in pixels.
    crop_sizes: tuple[tuple[float, int], ...] = ((60, 320), (130, 384), (220, 448), (math.inf, 512))
    # Each pair is a crop size in the initial pass and its size in the refinement pass, in pixels. The smallest crops
    # have no further detail to resolve.
    refinement_crop_sizes: tuple[tuple[int, int], ...] = ((320, 320), (384, 576), (448, 640), (512, 640))
    memory_count: int = 2
    logit_bias: float = 0.4  # This is added to SAM's logits, because its masks are slightly too small on crops.
    use_reference_frame: bool = True
    use_box_only_fusion: bool = True
    use_refinement_pass: bool = True
    clip_to_box: bool = True
