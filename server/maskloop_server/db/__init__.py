"""The database engine, the migration runner, the declarative base and query helpers."""
