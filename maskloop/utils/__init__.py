"""Utilities for directories, threads and CSV output that use no domain types."""
