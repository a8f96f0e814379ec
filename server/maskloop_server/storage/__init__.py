"""File storage, the home directory, and reservations of storage keys."""
