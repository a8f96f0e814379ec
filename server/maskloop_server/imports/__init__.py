"""Uploads, and the import of media and label files into a project."""
