"""A multi-process deployment with simulated annotators, fault injection and consistency checks."""
