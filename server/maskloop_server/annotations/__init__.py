"""Services for sequences, frames, tracks and shapes."""
