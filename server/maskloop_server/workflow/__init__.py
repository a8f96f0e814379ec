"""Assignments, comments and track state transitions."""
