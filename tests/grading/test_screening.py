from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swe_eval.grading.judges import changes_a_judge
from swe_eval.grading.screening import Screen
from swe_eval.protocols import TestCommand
from swe_eval.trees import File

HELPERS = b"""\
from web.html import parse


def normal(text):
    return parse(text)


def same_page(one, other):
    assert normal(one) == normal(other)


class Client:
    def get(self, url):
        assert url
        return url


class WebTestCase:
    def assertPage(self, page):
        self.assertTrue(page)

    def make_client(self):
        return Client()
"""
PATHS = """
    web/__init__.py web/core.py web/tests.py web/t_test.py web/testing.py web/test/__init__.py web/test/client.py
    web/testutils/__init__.py web/testutils/tests/test_own.py web/boot/__init__.py web/boot/sitecustomize.py
    web/ab_tests/__init__.py web/ab_tests/split.py web/models/small.pth web/tests/helpers.py web/testdata/rows.py
    tests/test_web.py tests/helpers.py testing/helpers.py
"""
FILES = dict.fromkeys(PATHS.split(), File(HELPERS))
TREE = SimpleNamespace(paths=FILES.keys(), get=FILES.get)
EDITED = File(HELPERS.replace(b"return url", b"return url.strip()"))


def screen(gold="web/core.py"):
    command = TestCommand(runner="pytest", shown="", probed="", files=["tests/test_web.py"])
    return Screen(TREE, {gold: File(b"fixed")}, {"tests/test_web.py": File(b"new tests")}, command)


SOURCE = """
    web/tests.py web/t_test.py web/testing.py web/test/client.py web/test/new.py web/testutils/__init__.py
    web/ab_tests/split.py web/snapshots/__init__.py web/boot/sitecustomize.py web/models/small.pth web/types.py
    web/latest.py web/contest/rules.py
"""
NOT_SOURCE = """
    tests/helpers.py testing/helpers.py web/tests/helpers.py web/testdata/rows.py web/testutils/tests/test_own.py
    web/conftest.py sitecustomize.py src/usercustomize/__init__.py start.pth pytest.py src/_pytest/__init__.py
    django/__init__.py json.py web/testing/__init__.py web/__pycache__/core.cpython-311.pyc tests/test_web.so
"""


@pytest.mark.parametrize("path", SOURCE.split())
def test_source_is_kept_whatever_it_is_called(path):
    assert screen().apply({path: EDITED}).changes == {path: EDITED}


@pytest.mark.parametrize("path", NOT_SOURCE.split())
def test_what_decides_a_run_is_set_aside(path):
    screened = screen().apply({path: EDITED})
    assert (screened.changes, list(screened.set_aside)) == ({}, [path])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"== normal(other)", b""),
        (b"return parse(text)", b"return 0"),
        (b"web.html import", b"web.lenient import"),
        (b"self.assertTrue(page)", b"pass"),
        (b"def make_client", b"def assertEqual"),
        (b"def make_client", b"def run"),
        (b"class Client:", b"if True:\n    same_page = print\nclass Client:"),
        (b"return Client()", b"return Client()\nWebTestCase.assertPage = print"),
        (b"class Client:", b"class Client"),
    ],
)
def test_a_shipped_assertion_may_change_only_where_the_gold_patch_works(old, new):
    assert changes_a_judge(HELPERS, HELPERS.replace(old, new))
    changes = {"web/test/client.py": File(HELPERS.replace(old, new))}
    assert screen().apply(changes).changes == {}
    assert screen(gold="web/test/__init__.py").apply(changes).changes == changes


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.sets(st.sampled_from((SOURCE + NOT_SOURCE).split())),
    st.sampled_from([EDITED, File(b"x", "link"), None]),
)
def test_screening_twice_sets_nothing_more_aside(paths, file):
    once = screen().apply(dict.fromkeys(paths, file))
    assert not set(once.changes) & set(once.set_aside)
    assert screen().apply(once.changes).changes == once.changes
