"""Environments for swe-eval: inferring, locking, building and storing them, and the sandboxes that run them."""
