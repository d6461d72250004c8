"""A small project with real bugs, and a tour of the pipeline on it."""
