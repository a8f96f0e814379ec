"""SAM 2's image encoder, memory attention and mask decoder, for crops of any size.

The weights and modules are those of `transformers`. Its forward passes require one square image size and recompute
constants, so they are reimplemented here, and tests compare them with the originals. Feature maps have the shape
(batch, row, column, channel). Floating-point tensors have the network's dtype, float32 or bfloat16, unless stated
otherwise.
"""
