"""Server-sent events that report a sequence's changes and present users."""
