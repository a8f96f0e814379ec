"""The `maskloop` command, whose subcommands import their dependencies lazily so that `--help` is fast."""
