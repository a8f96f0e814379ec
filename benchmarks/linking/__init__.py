"""Benchmarks the trackers against third-party baselines. See docs/linking-benchmark.md."""
