from functools import cache

import pytest
from suites import SUITES


@pytest.fixture(scope="session")
def suite(tmp_path_factory):
    """Gives the repository and task of one of `SUITES`, by name."""
    return cache(lambda name: SUITES[name](tmp_path_factory.mktemp("suite") / "tally"))
