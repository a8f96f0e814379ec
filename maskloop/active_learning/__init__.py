"""Uncertainty estimates of generated masks, and the ranking of the review queue."""
