"""Packaging: the built wheel and its declared dependencies."""

import ast
import os
import re
import socket
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import venv
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness.installation import Installation
from harness.mock_hub import build_hub_environment, run_mock_hub

REPOSITORY_ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text())


def run_command(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def build_wheel(directory):
    """Build a wheel in `directory` from the sdist through a git URL, so that a file which either omits is missing."""
    run_command(
        sys.executable, "-m", "hatchling", "build", "--target", "sdist", "--directory", directory, cwd=REPOSITORY_ROOT
    )
    with tarfile.open(next(directory.glob("*.tar.gz"))) as archive:
        assert not [name for name in archive.getnames() if "node_modules" in name]
        archive.extractall(directory / "source", filter="data")
    (source_directory,) = (directory / "source").iterdir()
    for command in ("init -q", "add .", "-c user.name=test -c user.email=test@example.org commit -qm test"):
        run_command("git", *command.split(), cwd=source_directory)
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--wheel-dir", directory]
    run_command(sys.executable, "-m", "pip", "wheel", *options, f"git+{source_directory.as_uri()}")
    return next(directory.glob("*.whl"))


@pytest.mark.slow
def test_installed_wheel_generates_and_exports_without_node_and_offline(tmp_path, sample, tiny_model, monkeypatch):
    wheel_path, scripts_directory = build_wheel(tmp_path), tmp_path / "venv" / "bin"
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    venv.create(scripts_directory.parent, symlinks=True)
    run_command(
        sys.executable,
        "-m",
        "pip",
        "--python",
        scripts_directory / "python",
        "install",
        "--quiet",
        "--no-deps",
        wheel_path,
    )
    # The dependencies take gigabytes, so a .pth file reuses them. The editable install's .pth file is not processed.
    (next(scripts_directory.parent.glob("lib/*/site-packages")) / "borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )

    with Installation(tmp_path / "home") as maskloop, socket.create_server(("127.0.0.1", 0)) as unresponsive_hub:
        maskloop.command = [scripts_directory / "maskloop"]
        maskloop.env["PATH"] = os.fspath(scripts_directory)
        maskloop.run_json_command("import", "street", sample.frames, "--last", 1, "--boxes", sample.boxes)
        with run_mock_hub(tiny_model) as hub_url:
            maskloop.env = build_hub_environment(maskloop.env, hub_url, tmp_path / "hub")
            (counts,) = maskloop.run_json_command("generate", "street")["sequences"]
        assert counts["unreviewed"] == counts["boxes"] > 0

        maskloop.env["HF_ENDPOINT"] = f"http://127.0.0.1:{unresponsive_hub.getsockname()[1]}"
        url = maskloop.start_server()
        page = maskloop.api.get(f"{url}/projects/1", headers={"accept": "text/html"}).text
        assert "//" not in page  # The page references no other origin.
        script = re.search(r'src="(/assets/[^"]+\.js)"', page)[1]
        assert "javascript" in maskloop.api.get(url + script).headers["content-type"]
        assert maskloop.api.post("/projects/1/generate", json={"again": True}).json()
        maskloop.wait_for_jobs(1)
        assert maskloop.run_json_command("export", "street", tmp_path / "out")["missing"] == 0
        unresponsive_hub.setblocking(False)
        with pytest.raises(BlockingIOError):  # No client has connected to the hub.
            unresponsive_hub.accept()


def test_every_imported_package_is_declared():
    declared_names = {canonicalize_name(Requirement(line).name) for line in PYPROJECT["project"]["dependencies"]}
    packages = [REPOSITORY_ROOT / name for name in PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
    imported_names = set()
    for path in (path for directory in (*packages, REPOSITORY_ROOT / "migrations") for path in directory.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                imported_names |= {name.partition(".")[0] for name in names}
    third_party_names = imported_names - sys.stdlib_module_names - {directory.name for directory in packages}
    distributions_by_package = packages_distributions()
    assert {
        name
        for name in third_party_names
        if not declared_names & set(map(canonicalize_name, distributions_by_package[name]))
    } == set()
