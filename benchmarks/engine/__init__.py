"""Benchmarks of the mask engine on real video, with a simulated annotator that draws ground-truth masks."""
