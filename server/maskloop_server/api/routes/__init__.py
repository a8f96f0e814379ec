"""The route handlers, one module per feature."""
