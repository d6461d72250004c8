"""Readers of test logs. Each gives test names with their status words, and the last word for a name wins."""
