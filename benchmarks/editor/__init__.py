"""Benchmarks of the editor in Chromium. See docs/editor-speed.md."""
