"""One module for each export format, implementing `registry.FormatWriter`, and their shared export context."""
