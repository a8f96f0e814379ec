"""The Typer subcommands, grouped by feature."""
