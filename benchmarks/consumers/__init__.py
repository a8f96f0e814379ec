"""Loads exports with programs that are not dependencies. Each script runs in an environment that has its program."""
