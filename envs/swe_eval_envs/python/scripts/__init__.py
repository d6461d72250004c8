"""Code that runs in a sandbox, on the interpreter that is being set up."""
