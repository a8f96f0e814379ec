"""Conversion of database rows and stored files to models and model inputs, and storage of trained weights."""
