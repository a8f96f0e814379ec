"""Video decoding, image I/O, frame numbering and frame extraction."""
