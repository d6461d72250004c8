"""Trying candidate environments until one passes a task's controls."""

import logging
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from swe_eval import plugins
from swe_eval.errors import PassingFault, Ungradable
from swe_eval.protocols import Check, Trial
from swe_eval_envs.environment import LockedEnvironment, language_named
from swe_eval_envs.protocols import Candidates, Site
from swe_eval_envs.recipe import BuildFailed, Lock

MOST_TESTED = 8
"""How many candidates may have their tests run."""
MOST_TRIED = 20
"""The same, counting those that do not build."""
UNBUILT = sys.maxsize
"""The shortfall of a candidate that does not build."""


class Attempt(NamedTuple):
    trial: Trial
    environment: LockedEnvironment | None


def search(site: Site, check: Check, lock: Lock | None = None) -> LockedEnvironment:
    """The best environment found. With a user's own `lock`, no other is tried."""
    site = replace(site, project=site.project.completed())
    attempts = [_try(site, lock, check)] if lock else list(_attempts(site, _candidates(site), check))
    if not attempts:
        raise Ungradable("no interpreter suits what the project declares")
    best = min(attempts, key=lambda each: (each.trial.fault is not None, each.trial.shortfall))
    if best.environment and best.trial.fault == "tests_fail":
        # A test that watches the clock may have failed only because the machine was busy.
        best = Attempt(check(best.environment, True), best.environment)
    if best.environment and best.trial.fault is None:
        return best.environment
    tried = f" (the best of {len(attempts)} environments)" if len(attempts) > 1 else ""
    if best.trial.fault == "tests_fail" and (
        faults := [why for why in site.project.checkout.unfetched.values() if why.startswith("Cannot")]
    ):
        raise PassingFault(f"{faults[0]} Without that submodule: {best.trial.cause}")
    story = "".join(f"\n{number}. {_told(each)}" for number, each in enumerate(attempts, 1))
    raise Ungradable(best.trial.cause + tried, best.trial.log + f"\n\nEnvironments tried:{story}\n".encode())


def _told(attempt: Attempt) -> str:
    lock = attempt.environment.lock if attempt.environment else None
    return f"{'; '.join([lock.summary, *lock.notes]) if lock else 'Not built'}: {attempt.trial.cause}"


def _candidates(site: Site) -> Candidates:
    name = site.spec.language or ("generic" if site.spec.test.junit else None)
    if name is None:
        claim, name = max(
            (language_named(each).claim(site.project), each) for each in plugins.offered("languages")
        )
        if not claim:
            raise Ungradable(
                f"the project is in none of the known languages ({', '.join(plugins.offered('languages'))}); "
                "give its commands in a spec, with --envs"
            )
    return language_named(name).candidates(site)


def _attempts(site: Site, candidates: Candidates, check: Check) -> Iterator[Attempt]:
    last: Trial | None = None
    tested: dict[str, Attempt] = {}
    for _ in range(MOST_TRIED):
        try:
            lock = candidates.next(last)
            if lock is None:
                return
            environment = LockedEnvironment(site, lock)
        except BuildFailed as failure:
            attempt = _unbuilt(failure)
            yield attempt
        else:
            key = environment.info.key
            if key not in tested:
                tested[key] = Attempt(check(environment, False), environment)
                yield tested[key]
            attempt = tested[key]
        last = attempt.trial
        logging.getLogger(__name__).info("%s: %s", site.project.task.instance_id, _told(attempt))
        if last.fault == "hopeless" or not (last.fault or last.shortfall) or len(tested) == MOST_TESTED:
            return


def _try(site: Site, lock: Lock, check: Check) -> Attempt:
    try:
        environment = LockedEnvironment(site, lock)
    except BuildFailed as failure:
        return _unbuilt(failure)
    return Attempt(check(environment, False), environment)


def _unbuilt(failure: BuildFailed) -> Attempt:
    return Attempt(Trial("tests_fail", str(failure), UNBUILT, [failure.text[-20_000:]], failure.log), None)
