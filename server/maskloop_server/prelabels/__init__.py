"""Pre-labeling runs, their tracks, and merge, split and delete suggestions."""
