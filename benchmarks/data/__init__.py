"""Benchmarks of reading, writing and scoring against TrackEval and Datumaro. See docs/data-speed.md."""
