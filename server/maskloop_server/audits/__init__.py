"""Random samples of masks that estimate a project's error rate."""
