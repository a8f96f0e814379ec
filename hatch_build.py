"""Build hook that puts the browser UI and the migrations into the wheel."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleHook(BuildHookInterface):  # type: ignore[misc,type-arg,unused-ignore]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return  # A checkout serves both from its own directories, and the Makefile builds the UI.
        npm = shutil.which("npm")
        if npm is None:
            raise RuntimeError("Building Maskloop from source needs Node.js 20 or newer, with npm.")
        root = Path(self.root)
        for command in (["ci", "--no-audit", "--no-fund"], ["run", "build"]):
            subprocess.run([npm, *command], cwd=root / "annotator_ui", check=True)
        for directory in ("annotator_ui/dist", "migrations"):
            build_data["force_include"][str(root / directory)] = f"maskloop_server/bundled_files/{directory}"
