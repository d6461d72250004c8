import pytest
from suites import suites_in


@pytest.fixture(scope="session")
def suite(tmp_path_factory):
    return suites_in(tmp_path_factory.mktemp("suites"))
