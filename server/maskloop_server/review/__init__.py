"""The review queue, claims on its items, and keyframe recommendations."""
