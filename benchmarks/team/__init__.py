"""Benchmarks of a team deployment under load and under injected faults. See docs/team-benchmark.md."""
