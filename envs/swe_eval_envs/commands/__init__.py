"""The commands of this package: `build-env`, `doctor` and `gc`."""
