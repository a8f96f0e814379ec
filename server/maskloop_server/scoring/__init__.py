"""Evaluation of a project or uploaded results against reference labels."""
