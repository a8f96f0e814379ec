"""Pipelines that detect, track and segment the objects of unlabeled video."""
