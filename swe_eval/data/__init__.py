"""Tasks and predictions, and the files that they come in."""
