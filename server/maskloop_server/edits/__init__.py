"""Edit operations, conflict detection and the edit log."""
