"""Label formats, which are detected from file content and imported lazily."""

from maskloop.formats.readers.registry import find_sources, read_labels
from maskloop.formats.writers.registry import write_dataset

__all__ = ["find_sources", "read_labels", "write_dataset"]
