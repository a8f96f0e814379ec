"""Object detection with pretrained `transformers` models, mapped to a project's classes."""
