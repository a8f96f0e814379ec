"""Projects and their object classes."""
