"""From results to scores."""

from collections import Counter
from collections.abc import Sequence

from swe_eval.records import Model
from swe_eval.runs.record import Result
from swe_eval.stats import pass_at_k, wilson_interval


class Score(Model):
    """Ungradable tasks and missing predictions are in the denominator. Errors are not."""

    resolved: int
    out_of: int
    rate: float
    interval_95: tuple[float, float]
    bounds: tuple[float, float]
    """The rate if every ungradable task and error were a failure, and if each were a success."""


class PassRate(Model):
    k: int
    rate: float
    interval_95: tuple[float, float]
    tasks: int


def has_score(results: Sequence[Result]) -> bool:
    """False if there were patches to grade and none could be: a zero would then blame the model."""
    outcomes = {result.verdict.outcome for result in results if result.has_patch}
    return bool(outcomes & {"resolved", "unresolved"}) if outcomes else bool(results)


def is_complete(results: Sequence[Result]) -> bool:
    return not any(result.verdict.outcome == "error" for result in results)


def score(results: Sequence[Result]) -> Score | None:
    if not has_score(results):
        return None
    counts = Counter(result.verdict.outcome for result in results)
    resolved, out_of = counts["resolved"], len(results) - counts["error"]
    return Score(
        resolved=resolved,
        out_of=out_of,
        rate=resolved / out_of,
        interval_95=wilson_interval(resolved, out_of),
        bounds=(resolved / len(results), (len(results) - counts["unresolved"]) / len(results)),
    )


def score_among_submitted(results: Sequence[Result]) -> Score | None:
    return score([result for result in results if result.submitted])


def pass_rates(attempts: Sequence[Sequence[Result]]) -> list[PassRate]:
    """pass@k for every k up to the number of attempts, over the tasks that met no error."""
    tasks = [results for results in zip(*attempts, strict=True) if is_complete(results)]
    if not has_score([result for results in tasks for result in results]):
        return []
    with_successes = Counter(sum(result.verdict.resolved for result in results) for results in tasks)
    rates = []
    for k in range(1, len(attempts) + 1):
        expected = sum(count * pass_at_k(len(attempts), won, k) for won, count in with_successes.items())
        # Attempts at one task are not independent, so the sample's size is the number of tasks.
        interval = wilson_interval(expected, len(tasks))
        rates.append(PassRate(k=k, rate=expected / len(tasks), interval_95=interval, tasks=len(tasks)))
    return rates


def by_repository(results: Sequence[Result]) -> dict[str, list[Result]]:
    grouped: dict[str, list[Result]] = {}
    for result in results:
        grouped.setdefault(result.repo, []).append(result)
    return dict(sorted(grouped.items()))
