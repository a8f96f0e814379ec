"""Trained models, their model cards, and TrackR-CNN training requests."""
