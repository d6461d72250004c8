"""`swe-eval runs`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from swe_eval.cli.options import Json
from swe_eval.cli.terminal import say, say_json, say_table

if TYPE_CHECKING:
    from swe_eval.runs.record import Run


def runs(
    run: Annotated[
        str | None, Argument(metavar="RUN", help="Show every version of this run id or report's run.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List past runs, the latest first.

    \b
    Examples:
      swe-eval runs
      swe-eval runs nightly --json
    """
    from swe_eval.runs import history
    from swe_eval.store import Store

    store = Store.default()
    if run:
        versions = history.versions(history.load_run(run, store).id, store)
        listed = [_row(version, model) for version in versions for model in version.models]
    else:
        listed = [_row(*latest) for latest in history.latest_runs(store)]
    listed.sort(key=lambda row: row["finished"], reverse=True)
    if as_json:
        say_json(listed)
    elif listed:
        say_table(["Run", "Finished (UTC)", "Model", "Data set", "Rules", "Resolved"], map(_cells, listed))
    else:
        say("There are no runs yet. `swe-eval demo` makes one.")


def _row(run: "Run", model: str) -> dict[str, Any]:
    from swe_eval.runs import scores

    attempts = run.attempts(model)
    score = scores.score(attempts[0])
    return {
        "run_id": run.id,
        "finished": run.finished.isoformat(),
        "model_name_or_path": model,
        "dataset": run.data.name,
        "subset": run.data.is_subset,
        "rules": run.conditions.rules,
        "attempts": len(attempts),
        "complete": all(map(scores.is_complete, attempts)),
        "score": score and score.model_dump(mode="json"),
    }


def _cells(row: dict[str, Any]) -> list[str]:
    score = "{resolved} of {out_of}, {rate:.1%}".format(**row["score"]) if row["score"] else "no score"
    if row["attempts"] > 1:
        score += f" (first of {row['attempts']} attempts)"
    return [
        row["run_id"],
        row["finished"][:16].replace("T", " "),
        row["model_name_or_path"],
        row["dataset"] + (" (subset)" if row["subset"] else ""),
        row["rules"],
        score + ("" if row["complete"] else ", incomplete"),
    ]
