"""The sources of reference labels and of uploaded results."""

from collections.abc import Iterator
from contextlib import contextmanager

from maskloop.config.read_options import ReadOptions
from maskloop.datasets.archives import open_unpacked_archive
from maskloop.datasets.layout import DatasetLayout
from maskloop.metrics.evaluation import find_labels
from maskloop.progress import ProgressCallback
from maskloop_server.context import AppContext
from maskloop_server.imports.schemas import ImportSource
from maskloop_server.imports.sources import open_import_source
from maskloop_server.imports.staging import ensure_scratch_root


@contextmanager
def open_label_source(
    app_context: AppContext, source: ImportSource, options: ReadOptions, progress: ProgressCallback
) -> Iterator[DatasetLayout]:
    """Yield the labels in `source`. An archive stays unpacked until the block ends."""
    with (
        open_import_source(app_context, source, progress) as path,
        open_unpacked_archive(path, progress, ensure_scratch_root(app_context)) as root,
    ):
        yield find_labels(root, options)
