"""Dataset discovery, loading, frame alignment, archives and synthetic data."""
