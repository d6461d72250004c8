"""Grade patches against a repository's tests."""
