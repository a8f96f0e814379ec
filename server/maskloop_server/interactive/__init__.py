"""Interactive segmentation and mask propagation requests."""
