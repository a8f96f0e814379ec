"""Benchmarks the zero-shot and TrackR-CNN pre-labelers. See docs/prelabelling-benchmark.md."""
