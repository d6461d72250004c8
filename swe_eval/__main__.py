"""`python -m swe_eval`."""

from swe_eval.cli.app import main

if __name__ == "__main__":
    main()
