"""Test runners: what to run, and how published test ids spell what ran."""
