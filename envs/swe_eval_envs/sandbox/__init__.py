"""The bubblewrap backend: no root and no daemon."""
