"""Grading many predictions, and what is kept and shown of it."""
