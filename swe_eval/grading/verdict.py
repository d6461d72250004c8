"""The answer for one task and one patch."""

from typing import Literal

from swe_eval.protocols import EnvironmentInfo, Status, Stop
from swe_eval.records import Record

Outcome = Literal["resolved", "unresolved", "ungradable", "error"]
Reason = (
    Literal["tests_failed", "empty_patch", "no_prediction", "patch_rejected", "build_failed", "tampering"]
    | Stop
)
Shortfall = Status | Literal["absent"]


class Verdict(Record):
    """Tests are named as the task lists them. A listed test that is not mentioned here passed."""

    outcome: Outcome
    reason: Reason | None = None
    """Why it is unresolved."""
    detail: str = ""
    """The reason in words, or the cause of `ungradable` and `error`."""
    tests_ran: bool = False
    failures: dict[str, Shortfall] = {}
    """Listed tests that did not hold, FAIL_TO_PASS first."""
    excused: dict[str, Status] = {}
    """Listed tests that were skipped or expected to fail, just as with the gold patch."""
    artefacts: list[str] = []
    """Listed ids that are no tests, but slips of the log parser that made the list."""
    repairs: list[str] = []
    """What had to be put right in the patch."""
    set_aside: dict[str, str] = {}
    """Files of the patch that were not used, each with what it is."""
    environment: EnvironmentInfo | None = None
    command: str = ""
    seconds: float = 0
    """How long the tests ran."""
    log: str | None = None
    """The name under which the store keeps the tests' output."""

    @property
    def resolved(self) -> bool:
        return self.outcome == "resolved"

    @property
    def first_failure(self) -> str | None:
        return next(iter(self.failures), None)
