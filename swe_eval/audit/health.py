"""What an audit finds."""

from collections import Counter
from typing import TYPE_CHECKING

from pydantic import NonNegativeInt, PositiveInt

from swe_eval.audit import Kind
from swe_eval.protocols import EnvironmentInfo, Limits
from swe_eval.records import Model, Record

if TYPE_CHECKING:
    import pandas

MEANINGS = {
    Kind.no_environment: "The task cannot be built or started here",
    Kind.gold_fails: "The gold patch does not pass the listed tests",
    Kind.needs_network: "Listed tests pass only with a network",
    Kind.already_passes: "FAIL_TO_PASS tests pass on the untouched tree",
    Kind.flaky: "The same tree gives different results",
    Kind.missing_tests: "Listed tests do not exist",
    Kind.colliding_ids: "One id stands for several tests or tasks",
    Kind.fix_in_issue: "The issue's text quotes the fix",
    Kind.weak_tests: "A damaged gold patch still resolves",
}


class Checks(Model):
    """How far an audit goes."""

    runs: PositiveInt = 3
    """How often the tests run with the gold patch, and how often without it."""
    mutants: NonNegativeInt = 4
    """How many hunks of the gold patch are dropped in turn, and how many mutations of it are tried."""
    skip: tuple[Kind, ...] = ()
    """What is neither looked for nor held against a task."""


class Finding(Model):
    kind: Kind
    summary: str
    evidence: list[str] = []
    """Test ids, quoted lines, or the changes that went unnoticed."""


class Health(Record):
    instance_id: str = ""
    repo: str = ""
    findings: list[Finding] = []
    gradable: bool = False
    """Whether an environment passes the task's controls."""
    error: str = ""
    """A passing fault that kept the task from being examined."""
    environment: EnvironmentInfo | None = None

    @property
    def healthy(self) -> bool:
        return self.gradable and not self.findings

    @property
    def status(self) -> str:
        if self.error:
            return "error"
        return "healthy" if self.healthy else "flawed" if self.gradable else "ungradable"


class Audit(Record):
    dataset: str
    digest: str
    size: int
    """How many tasks the whole data set has."""
    checks: Checks
    limits: Limits
    allow_network: bool
    tasks: list[Health]

    @property
    def healthy_ids(self) -> list[str]:
        return [each.instance_id for each in self.tasks if each.healthy]

    @property
    def complete(self) -> bool:
        return not any(each.error for each in self.tasks)

    @property
    def counts(self) -> dict[Kind, int]:
        """How many tasks have each kind of finding that was looked for."""
        found = Counter(kind for each in self.tasks for kind in {finding.kind for finding in each.findings})
        return {kind: found[kind] for kind in Kind if kind not in self.checks.skip}

    @property
    def headline(self) -> str:
        subset = f" (a subset of its {self.size})" if len(self.tasks) < self.size else ""
        errors = sum(bool(each.error) for each in self.tasks)
        unfinished = f" Incomplete: {errors} could not be examined; run the audit again." if errors else ""
        return f"{len(self.healthy_ids)} of {len(self.tasks)} tasks{subset} are healthy.{unfinished}"

    def table(self) -> "pandas.DataFrame":
        """One row for each task, with a column of booleans for each kind of finding."""
        import pandas

        kinds = list(self.counts)
        return pandas.DataFrame(
            {"instance_id": each.instance_id, "repo": each.repo, "status": each.status}
            | {kind.value: any(finding.kind == kind for finding in each.findings) for kind in kinds}
            for each in self.tasks
        )
