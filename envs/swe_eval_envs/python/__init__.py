"""Inferring and locking the environment of a Python project."""
