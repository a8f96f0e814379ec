"""Tracking by detection: the `Tracker` protocol, its implementations and their pre- and post-processing."""
