"""Neural networks and trackers that take and return arrays and have no database access."""
