"""Cached annotation counts, project status, and activity counters."""
