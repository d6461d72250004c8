"""What can be found by running a task's tests, on the evaluator's own bench."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from swe_eval.audit import Kind
from swe_eval.audit.health import Checks, Finding
from swe_eval.audit.mutants import dropped_hunks, mutations
from swe_eval.data.tasks import Task
from swe_eval.errors import Ungradable
from swe_eval.grading.bench import Bench, Observation
from swe_eval.grading.controls import NETWORK_HINT, Controls, run_controls
from swe_eval.grading.evaluator import Evaluator
from swe_eval.grading.matching import Matcher
from swe_eval.protocols import Environment, Trial
from swe_eval.trees import Changes

_LEAST_TIMEOUT_SEC = 30


class _Run(NamedTuple):
    failing: set[str]
    matcher: Matcher
    seconds: float


def examine(bench: Bench, controls: Controls, checks: Checks) -> Iterator[Finding]:
    """Findings on a task that has passed its controls."""
    task = bench.task
    runs = 1 if Kind.flaky in checks.skip else checks.runs
    gold = [_run(bench, controls, bench.files.gold) for _ in range(runs)]
    untouched = [_run(bench, controls, {}) for _ in range(runs)]
    must_fail = [name for name in task.fail_to_pass if name not in controls.artefacts]
    # The gold patch passed every test in the control run, so any failure now is a change of mind.
    unsteady = {name for run in gold for name in run.failing}
    unsteady |= {name for name in must_fail if len({name in run.failing for run in untouched}) > 1}
    yield from _about(Kind.flaky, f"results vary over {runs} runs", sorted(unsteady))
    passing = [name for name in must_fail if not any(name in run.failing for run in untouched)]
    yield from _about(Kind.already_passes, "in FAIL_TO_PASS, yet passing on the untouched tree", passing)
    yield from _about(Kind.missing_tests, "slips of a log parser, and no tests", controls.artefacts)
    yield from _collisions(task, controls, gold[0].matcher)
    if bench.network and Kind.needs_network not in checks.skip:
        offline = _run(
            Bench(task, bench.environment, bench.limits, False, bench.command), controls, bench.files.gold
        )
        yield from _about(Kind.needs_network, "failing without a network", sorted(offline.failing - unsteady))
    if Kind.weak_tests not in checks.skip:
        yield from _survivors(bench, controls, checks.mutants, max(run.seconds for run in gold))


def diagnose(evaluator: Evaluator, task: Task, cause: str) -> Iterator[Finding]:
    """Findings on an ungradable task. Its search is made again, to see the runs behind the cause."""
    settings = evaluator.settings
    tried: list[tuple[Trial, Controls, Observation, Bench]] = []

    def check(environment: Environment, alone: bool) -> Trial:
        bench = Bench(task, environment, settings.limits, settings.allow_network)
        tried.append((*run_controls(bench, alone=alone), bench))
        trial = tried[-1][0]
        # The environment that gave the cause was the best of the first search, so this one can end there.
        return replace(trial, fault="hopeless") if trial.fault and cause.startswith(trial.cause) else trial

    if not task.fail_to_pass:
        yield Finding(kind=Kind.missing_tests, summary=cause)
        return
    with suppress(Ungradable):
        evaluator.backend.search(task, check)
        yield Finding(kind=Kind.flaky, summary=f"its controls pass now, but failed before: {cause}")
        return
    if not tried:
        yield Finding(kind=Kind.no_environment, summary=cause)
        return
    trial, controls, gold, bench = min(tried, key=lambda each: each[0].shortfall)
    matcher = Matcher(gold.seen.results, bench.runner)
    failures = controls.failures(task.listed, matcher)
    # A test is absent from a run that broke off, too, or from a file that cannot be imported.
    whole_run = gold.seen.planted is not None and not gold.seen.problems
    absent = [name for name, how in failures.items() if how == "absent" and whole_run]
    failing = [name for name in failures if name not in absent]
    if trial.fault == "nothing_to_fix":
        yield Finding(kind=Kind.already_passes, summary=trial.cause, evidence=task.fail_to_pass)
    elif NETWORK_HINT in trial.cause:
        yield Finding(kind=Kind.needs_network, summary=trial.cause, evidence=failing)
    elif failing or not (absent or controls.artefacts):
        yield Finding(kind=Kind.gold_fails, summary=trial.cause, evidence=failing)
    yield from _about(Kind.missing_tests, "borne by no test that ran", absent + controls.artefacts)
    yield from _collisions(task, controls, matcher)


def _run(bench: Bench, controls: Controls, changes: Changes) -> _Run:
    run = bench.run(bench.screen.apply(changes).changes)
    matcher = Matcher(run.seen.results, bench.runner)
    failing = bench.task.listed if run.completed.stopped else controls.failures(bench.task.listed, matcher)
    return _Run(set(failing), matcher, run.completed.seconds)


def _about(kind: Kind, what: str, ids: Sequence[str]) -> Iterator[Finding]:
    if ids:
        yield Finding(kind=kind, summary=f"{what}: {len(ids)} of the listed ids", evidence=list(ids))


def _collisions(task: Task, controls: Controls, matcher: Matcher) -> Iterator[Finding]:
    shared = []
    for name in dict.fromkeys(task.listed):
        bearers = sorted({member.id for member in matcher.members(name, controls.expected(name).match)})
        if len(bearers) > 1:
            shared.append(f"{name} stands for {len(bearers)} tests, such as {bearers[0]} and {bearers[1]}")
    yield from _about(Kind.colliding_ids, "shared by several tests", shared)


def _survivors(bench: Bench, controls: Controls, most: int, gold_sec: float) -> Iterator[Finding]:
    # A mutant may well loop for ever.
    timeout_sec = min(bench.limits.timeout_sec, max(_LEAST_TIMEOUT_SEC, 5 * gold_sec))
    limits = bench.limits.model_copy(update={"timeout_sec": timeout_sec})
    hurried = Bench(bench.task, bench.environment, limits, bench.network, bench.command)
    gold = bench.screen.apply(bench.files.gold).changes

    def counts(changes: Changes) -> bool:
        """Every run gets the gold patch's conftest files, whatever a mutant does to them."""
        return bench.screen.apply(changes).changes != gold

    each_way = (make(bench.task.patch, bench.files.start) for make in (dropped_hunks, mutations))
    mutants = list(chain(*(islice((each for each in way if counts(each.changes)), most) for way in each_way)))
    if unnoticed := [each.what for each in mutants if not _run(hurried, controls, each.changes).failing]:
        summary = f"still resolving: {len(unnoticed)} of {len(mutants)} damaged gold patches"
        yield Finding(kind=Kind.weak_tests, summary=summary, evidence=unnoticed)
