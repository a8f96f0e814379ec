"""Synthetic data, mock services and drivers that the tests and the benchmarks share."""
