"""Option types shared by the command line, the server and the models, importable without NumPy."""
