"""The Docker backend, and the Dockerfile of a recipe. Nothing here needs Linux on the host."""
