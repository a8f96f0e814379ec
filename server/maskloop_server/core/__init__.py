"""Settings, errors, logging, name validation, and the base classes and field types of schemas."""
