"""Runs: many verdicts, their scores, their files and their history."""

LOG_DIR = "logs/run_evaluation"
"""Where the official harness writes each task's files, from the current folder."""
