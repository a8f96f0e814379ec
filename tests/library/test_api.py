"""Tests the example in docs/python.md."""

import re
import subprocess
import sys
from pathlib import Path


def test_the_documented_example_runs_without_torch_or_a_database(tmp_path):
    example = re.search(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/python.md").read_text(), re.S)[1]
    script = example + "import sys; print({'torch', 'sqlalchemy'} & sys.modules.keys())"
    process = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert process.stdout.splitlines() == [*re.findall(r"  # (.*)", example), "set()"], process.stderr
