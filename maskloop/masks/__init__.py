"""Run-length encoded masks, with their polygons, label maps and overlap resolution."""

from maskloop.masks.mask import Mask

__all__ = ["Mask"]
