"""Code that runs inside a task's own interpreter: the standard library alone, and Python 3.5 or later.

Sandboxes get this folder as the package `swe_eval_probe`, so its imports are relative.
"""
