"""One module for each input format, implementing `interface.FormatReader`, and their shared parsers."""
