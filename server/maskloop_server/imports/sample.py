"""The synthetic sample project."""

from maskloop.datasets.synthetic import generate_synthetic_dataset
from maskloop_server.context import AppContext
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence
from maskloop_server.projects.service import find_project

SAMPLE_PROJECT_NAME = "Sample"


def add_sample_project(app_context: AppContext) -> None:
    """Create the sample project unless it exists, so that edits made in it are preserved."""
    with app_context.begin_transaction() as session:
        if find_project(session, SAMPLE_PROJECT_NAME):
            return
    with app_context.create_scratch_directory() as directory:
        sample = generate_synthetic_dataset(directory)
        import_sequence(app_context, ImportRequest(SAMPLE_PROJECT_NAME, "street", sample.frames, sample.boxes))
