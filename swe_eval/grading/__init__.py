"""From a task and a patch to a verdict."""
