"""Mapping the tests that ran forwards onto the ids that a task lists."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from swe_eval.grading.verdict import Shortfall
from swe_eval.protocols import TestResult, TestRunner

BY_ID, BY_SPELLING, LOOSELY = range(3)


class Expected(NamedTuple):
    """What the gold patch gave for one listed id, which several tests may share."""

    match: int = BY_ID
    """How the id was matched. A prediction's run is read the same way, so no other test can stand in."""
    passed: int = 1
    xfailed: int = 0
    skipped: int = 0


class Matcher:
    def __init__(self, results: Sequence[TestResult], runner: TestRunner) -> None:
        self._results, self._runner = results, runner

    def members(self, listed: str, match: int) -> list[TestResult]:
        """The tests that bear a listed id."""
        if match == BY_ID:
            return self._by_id.get(listed, [])
        if match == BY_SPELLING:
            return self._by_spelling.get(listed, [])
        return self._loosely.get(self._runner.loosen(listed), [])

    def closest(self, listed: str, first: int) -> tuple[int, list[TestResult]]:
        """The strictest match, from `first` on, that finds any test."""
        for match in range(first, LOOSELY + 1):
            if members := self.members(listed, match):
                return match, members
        return first, []

    @cached_property
    def _by_id(self) -> dict[str, list[TestResult]]:
        return _index((result, [result.id]) for result in self._results)

    @cached_property
    def _by_spelling(self) -> dict[str, list[TestResult]]:
        return _index((result, self._names(result)) for result in self._results)

    @cached_property
    def _loosely(self) -> dict[str, list[TestResult]]:
        return _index((result, map(self._runner.loosen, self._names(result))) for result in self._results)

    def _names(self, result: TestResult) -> list[str]:
        return [result.id, *self._runner.spellings(result)]


def _index(named: Iterable[tuple[TestResult, Iterable[str]]]) -> dict[str, list[TestResult]]:
    index = defaultdict(list)
    for result, names in named:
        for name in set(names):
            index[name].append(result)
    return index


def tally(match: int, members: Sequence[TestResult]) -> Expected:
    statuses = [member.status for member in members]
    return Expected(match, statuses.count("passed"), statuses.count("xfailed"), statuses.count("skipped"))


def shortfall(members: Sequence[TestResult], expected: Expected) -> Shortfall | None:
    """How the tests that share an id did worse than with the gold patch, or None if they hold."""
    for member in members:
        if member.status in ("failed", "error"):
            return member.status
    got = tally(expected.match, members)
    if got.skipped > expected.skipped:
        return "skipped"
    if got.xfailed > expected.xfailed:
        return "xfailed"
    return "absent" if len(members) < max(1, sum(expected[1:])) else None
