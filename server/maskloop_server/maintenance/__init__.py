"""Removal of abandoned files and verification of the file storage."""
