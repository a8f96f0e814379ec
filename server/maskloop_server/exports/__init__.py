"""Export of a project to dataset formats."""
