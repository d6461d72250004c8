"""Environments for any other language, as a spec describes them."""
