"""The verdicts of swebench 5.0.2, faults included, for comparing with published numbers."""
