"""Masks, boxes, frames, label formats and metrics, with no dependency on torch or a database."""
