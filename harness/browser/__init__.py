"""Playwright helpers that launch a browser and drive the editor."""
