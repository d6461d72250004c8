"""`swe-eval regrade` and `swe-eval compare-rules`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from swe_eval.cli.options import DatasetArgument, Grading, Json, Narrow, Workers
from swe_eval.cli.terminal import say, say_json, say_table, showing_progress

if TYPE_CHECKING:
    from swe_eval.grading.verdict import Verdict


def regrade(
    dataset: DatasetArgument,
    logs: Annotated[Path, Argument(metavar="LOGS", help="A folder with <id>/test_output.txt at any depth.")],
    narrow: Narrow,
    as_json: Json = False,
) -> None:
    """Grade stored logs by the official rules.

    Each verdict is compared with the report.json beside its log. Nothing is run, and no file is changed.

    \b
    Example:
      swe-eval regrade verified logs/run_evaluation/my-run
    """
    from swe_eval.data.datasets import load_dataset
    from swe_eval.official.stored import regrade_logs
    from swe_eval.store import Store

    store = Store.default()
    data = load_dataset(dataset, narrow.split, store)
    results = regrade_logs(data, logs, narrow.selection().apply(data, store))
    if as_json:
        entries = [
            {"instance_id": each.task.instance_id, "log": str(each.log), "differences": each.differences}
            | each.report
            for each in results
        ]
        say_json({"rules": "official", "dataset": data.name, "digest": data.digest, "logs": entries})
    else:
        say_table(
            ["Log", "Verdict", "Against its stored report"],
            (
                [
                    each.log.parent,
                    _in_words(each.verdict),
                    _agreement(each.stored is not None, each.differences),
                ]
                for each in results
            ),
        )
        compared = [each for each in results if each.stored and each.verdict.outcome != "ungradable"]
        say()
        say(f"Resolved in {sum(each.verdict.resolved for each in results)} of {len(results)} logs.")
        say(f"{sum(not each.differences for each in compared)} of {len(compared)} stored reports agree.")
    if any(each.verdict.outcome == "ungradable" for each in results):
        raise SystemExit(1)


def compare_rules(
    dataset: DatasetArgument,
    predictions: Annotated[
        str, Option("--predictions", "-p", metavar="FILE|gold", help="The patches to grade.")
    ],
    narrow: Narrow,
    grading: Grading,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """List the predictions on which the strict and official rules differ.

    Verdicts that `evaluate` has already given are reused.

    \b
    Example:
      swe-eval compare-rules verified -p preds.jsonl
    """
    from swe_eval.data.datasets import load_dataset
    from swe_eval.data.predictions import load_predictions
    from swe_eval.official.contrast import contrast_rules

    settings = grading.settings()
    data = load_dataset(dataset, narrow.split, settings.store)
    tasks, read = narrow.selection().apply(data, settings.store), load_predictions(predictions, data)
    with showing_progress() as on_progress:
        both = contrast_rules(tasks, read, settings, workers=workers, on_progress=on_progress)
    differing = [each for each in both if each.differs or not each.complete]
    strict, official = (
        sum(each.strict.resolved for each in both),
        sum(each.official.resolved for each in both),
    )
    if as_json:
        entries = [
            each.prediction.model_dump(exclude={"model_patch"})
            | {
                "strict": each.strict.model_dump(mode="json"),
                "official": each.official.model_dump(mode="json"),
            }
            for each in differing
        ]
        counts = {"tasks": len(tasks), "of_tasks": len(data.tasks), "predictions": len(both)}
        say_json(counts | {"resolved": {"strict": strict, "official": official}, "differences": entries})
    else:
        rows = []
        for each in differing:
            attempt = "" if each.prediction.attempt is None else f", attempt {each.prediction.attempt}"
            model = each.prediction.model_name_or_path + attempt
            rows.append(
                [each.prediction.instance_id, model, _in_words(each.strict), _in_words(each.official)]
            )
        if rows:
            say_table(["Task", "Model", "Strict", "Official"], rows)
            say()
        subset = f", on {len(tasks)} of the {len(data.tasks)} tasks" if len(tasks) < len(data.tasks) else ""
        say(f"The rules differ on {sum(each.differs for each in both)} of {len(both)} predictions{subset}.")
        say(f"Resolved: {strict} by the strict rules, {official} by the official ones.")
    if not all(each.complete for each in both):
        raise SystemExit(1)


def _in_words(verdict: "Verdict") -> str:
    why = " ".join(filter(None, [verdict.first_failure, verdict.detail]))
    return f"{verdict.outcome}: {why[:160]}" if why else verdict.outcome


def _agreement(has_report: bool, differences: list[str]) -> str:
    if not differences:
        return "same" if has_report else "none stored"
    return differences[0] + (f" (and {len(differences) - 1} more)" if len(differences) > 1 else "")
