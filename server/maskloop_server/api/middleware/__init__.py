"""ASGI middleware for security checks, concurrency limits and request metrics."""
