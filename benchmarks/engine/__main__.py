"""The entry point of `python -m benchmarks.engine`."""

import typer

from benchmarks.engine.cli import main

if __name__ == "__main__":
    typer.run(main)
