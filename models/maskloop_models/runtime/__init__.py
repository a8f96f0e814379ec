"""Device selection, inference threads, tensor caching and loading of pretrained weights."""
