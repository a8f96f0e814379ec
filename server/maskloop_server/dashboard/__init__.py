"""Progress, throughput and dataset statistics of a project."""
