"""Trackers that need no training: IoU, SORT, motion-based and TrackR-CNN's Hungarian matching."""
