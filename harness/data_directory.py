"""The location of the real test data, which is not part of the repository."""

import os
from pathlib import Path

DATA_DIRECTORY = Path(os.environ.get("MASKLOOP_TEST_DATA", "../shared/data"))
