"""The entry point of `python -m maskloop_cli`."""

from maskloop_cli.main import main

main()
