"""Requests for mask generation and head training, and storage of generated masks."""
