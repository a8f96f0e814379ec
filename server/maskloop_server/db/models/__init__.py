"""The ORM classes of all tables, one module per feature."""
