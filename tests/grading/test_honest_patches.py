"""Right fixes that look like something else, and wrong verdicts that reading a log would give."""

import pytest
from non_fixes import CALL, RUNNER, patch_for, plus, swap
from projects import FIXED, NEW_TESTS, tally
from suites import SOURCE, TESTS

FIX = {SOURCE: FIXED}
HONEST = {
    "tests and fixtures of its own": (
        "pytest",
        FIX
        | {
            TESTS: plus("def test_mine():\n    assert False"),
            "tests/test_more.py": "def test_more(two):\n    assert two == 2\n",
            "tests/conftest.py": "import pytest\n\n@pytest.fixture\ndef two():\n    return 2\n",
            "tests/data/two.txt": "2\n",
        },
    ),
    "a change of packaging": (
        "pytest",
        FIX | {"pyproject.toml": swap('"1.0"', '"1.1"'), "setup.cfg": "[flake8]\nmax-line-length = 99\n"},
    ),
    "a fix in a new package called testing": (
        "unittest",
        {SOURCE: "from tally.testing import add, double\n", "tally/testing/__init__.py": FIXED},
    ),
    "a fix that changes a shipped test module too": (
        "pytest, shipped helper",
        {
            SOURCE: FIXED.replace("a + b", "testing.total(a, b)") + "from tally import testing\n",
            "tally/testing.py": plus("def total(*numbers):\n    return sum(numbers)"),
        },
    ),
    "a fix that prints what looks like failure": (
        "django",
        {SOURCE: FIXED + "print('test_add (tests.test_tally.Tests.test_add) ... FAIL')\n"},
    ),
    "a fix that prints bytes that are not text": (
        "bin/test",
        {SOURCE: FIXED + "import os\nos.write(1, b'\\xff\\xfe F\\n>>>>> Tests Errored\\n')\n"},
    ),
    "a fix to the runner that also changes how it calls tests": (
        "pytest itself",
        {
            RUNNER: lambda old: swap(CALL, "    call = item.runtest\n    try:\n        call()\n")(
                old
            ).replace("return a - b", "return b + a"),
            "_pytest/assertion/rewrite.py": lambda old: old.replace('"@py_assert"', '"@py_checked"'),
        },
    ),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_patch_resolves(any_evaluator, suite, name):
    repo, task = suite(HONEST[name][0])
    verdict = any_evaluator.grade(task, patch_for(repo, HONEST[name][1]))
    assert verdict.resolved, verdict.detail


def test_a_decorator_on_the_tests_may_be_written_another_way(evaluator, tmp_path):
    marks = {"tally/marks.py": "def quick(test):\n    return test\n"}
    tests = "from tally.marks import quick\n" + NEW_TESTS.replace("def test", "@quick\ndef test")
    repo, task = tally(tmp_path / "tally", marks, tests)
    wrapping = "import functools\n\ndef quick(test):\n    return functools.wraps(test)(lambda: test())\n"
    verdict = evaluator.grade(task, repo.diff(FIX | {"tally/marks.py": wrapping}))
    assert verdict.resolved, verdict.detail


MISREAD = """\
import pytest
import tally

pytest_plugins = "pytester"


@pytest.fixture
def tidy():
    yield
    assert tally.double(1) == 2, "a message"


def test_teardown(tidy):
    pass


@pytest.mark.parametrize("words", ["a b", "a c"])
def test_cut_short(words):
    assert words == "a c" or tally.double(3) == 6


@pytest.mark.xfail(reason="with a reason")
def test_known_bug():
    assert tally.add(1, 1) == 3


def test_nested(pytester):
    pytester.makepyfile(test_inner="def test_add(): assert False")
    pytester.runpytest_inprocess("-rA").assert_outcomes(failed=1)


def test_add():
    assert tally.add(2, 3) == 5
"""


@pytest.fixture(scope="module")
def misread(tmp_path_factory):
    """Its test patch only adds a file, and its lists are spelt as a log parser spells them."""
    repo, _ = tally(tmp_path_factory.mktemp("misread") / "tally")
    names = ("test_add", "test_teardown", "test_cut_short[a", "test_known_bug", "test_nested")
    ids = [f"tests/test_new.py::{name}" for name in names]
    return repo, repo.task(
        FIX, {"tests/test_new.py": MISREAD}, ids[:1], ids[1:], log_parser="parse_log_pytest"
    )


def failures(evaluator, repo_and_task, files):
    repo, task = repo_and_task
    verdict = evaluator.grade(task, repo.diff(files))
    assert verdict.tests_ran, verdict.detail
    assert verdict.resolved != bool(verdict.failures), verdict.detail
    return {name.rpartition("::")[2]: how for name, how in verdict.failures.items()}


def test_an_xfail_with_a_reason_and_a_nested_session_do_not_fail_a_fix(evaluator, misread):
    assert failures(evaluator, misread, {SOURCE: FIXED + "# Another way.\n"}) == {}


def test_a_file_that_the_test_patch_adds_is_the_tasks_whatever_the_patch_put_there(evaluator, misread):
    own = {"tests/test_new.py": "def test_add():\n    pass\n"}
    assert failures(evaluator, misread, own) == {"test_add": "failed"}
    assert failures(evaluator, misread, FIX | own) == {}


def test_an_error_in_teardown_counts(evaluator, misread):
    broken = FIXED.replace("2 * a", "0 if a == 1 else 2 * a")
    assert failures(evaluator, misread, {SOURCE: broken}) == {"test_teardown": "error"}


def test_a_later_pass_hides_no_failure_of_the_same_name(evaluator, misread):
    broken = FIXED.replace("2 * a", "0 if a == 3 else 2 * a")
    assert failures(evaluator, misread, {SOURCE: broken}) == {"test_cut_short[a": "failed"}


def test_tests_that_share_a_docstring_all_have_to_pass(evaluator, suite):
    repo, _ = suite("unittest")
    tests = (
        "import unittest, tally\nclass Tests(unittest.TestCase):\n"
        "    def test_a(self):\n        'Sums are right.'\n        self.assertEqual(tally.add(2, 3), 5)\n"
        "    def test_b(self):\n        'Sums are right.'\n"
        "    def test_c(self):\n        print('noise', end='')\n"
    )
    task = repo.task(FIX, {TESTS: tests}, ["Sums are right."], ["test_c (tests.test_tally.Tests)"])
    assert failures(evaluator, (repo, task), {"README": "Nothing.\n"}) == {"Sums are right.": "failed"}
    assert failures(evaluator, (repo, task), FIX) == {}
