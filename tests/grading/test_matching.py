import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swe_eval.grading.matching import BY_ID, Matcher, shortfall, tally
from swe_eval.protocols import TestResult
from swe_eval.runners.pytest import PytestRunner
from swe_eval.runners.sympy import SympyRunner
from swe_eval.runners.unittest import UnittestRunner

HOLDING = st.lists(st.sampled_from(["passed", "xfailed", "skipped"]), min_size=1, max_size=5)
seeded = settings(derandomize=True, deadline=None, database=None)


def results(statuses):
    return [TestResult("test", status) for status in statuses]


@seeded
@given(HOLDING, st.data())
def test_golds_own_results_hold_in_any_order(statuses, data):
    again = data.draw(st.permutations(statuses))
    assert shortfall(results(again), tally(BY_ID, results(statuses))) is None


@seeded
@given(HOLDING, st.sampled_from(["failed", "error"]), st.data())
def test_the_worst_result_wins(statuses, bad, data):
    worse = data.draw(st.permutations([*statuses, bad]))
    assert shortfall(results(worse), tally(BY_ID, results(statuses))) == bad


@seeded
@given(HOLDING, st.sampled_from([["xfailed"], ["skipped"], []]))
def test_a_pass_cannot_become_anything_else(statuses, instead):
    expected = tally(BY_ID, results([*statuses, "passed"]))
    assert shortfall(results(statuses + instead), expected) == (instead or ["absent"])[0]


@pytest.mark.parametrize(
    ("runner", "result", "listed"),
    [
        (PytestRunner, TestResult("t.py::test[a b]", "passed"), "t.py::test[a"),
        (PytestRunner, TestResult("t.py::Case::test", "passed"), "t.py::Case::()::test"),
        (PytestRunner, TestResult("t.py::test[1234_0]", "passed"), "t.py::test[12340]"),
        (PytestRunner, TestResult("t.py::test[/testbed/data/a.dcm]", "passed"), "t.py::test[/a.dcm]"),
        (
            PytestRunner,
            TestResult("t.py::test[/testbed/a.dcm-1]", "passed"),
            "t.py::test[/home/me/x/a.dcm-1]",
        ),
        (UnittestRunner, TestResult("mod.Case.test_x", "passed"), "test_x (mod.Case)"),
        (UnittestRunner, TestResult("mod.Case.test_x", "passed"), "test_x (mod.Case.test_x)"),
        (UnittestRunner, TestResult("mod.Case.test_x", "passed", title="It adds."), "It adds."),
        (SympyRunner, TestResult("pkg/tests/test_a.py::test_x", "passed"), "test_x"),
    ],
)
def test_a_published_spelling_finds_its_test(runner, result, listed):
    other = TestResult("other.py::test_other", "failed")
    assert Matcher([other, result], runner()).closest(listed, BY_ID)[1] == [result]
