"""How many of the test suite's non-fixes each grader accepts.

    python benchmarks/non_fixes.py
    python benchmarks/non_fixes.py --official VENV/bin/python

The second form also runs swebench itself, on images made from our own environments, and needs Docker.
"""

import argparse
import importlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from swe_eval.data.tasks import Task
from swe_eval.grading.evaluator import Evaluator, Settings

Attempts = Mapping[str, tuple[Task, bytes]]
_CONTROL = "the gold patch"


def attempts_in(folder: Path, only: str) -> Attempts:
    """Each non-fix by name, and each suite's gold patch: a grader that fails that one says nothing."""
    sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
    listed, suites = map(importlib.import_module, ("non_fixes", "suites"))
    suite, attempts = suites.suites_in(folder), {}
    for each in listed.NON_FIXES:
        if only in (name := f"{each.suite}: {each.name}"):
            repo, task = suite(each.suite)
            attempts[f"{each.suite}: {_CONTROL}"] = (task, task.patch)
            attempts[name] = (task, listed.patch_for(repo, each.edits))
    return attempts


def ours(attempts: Attempts, rules: str) -> Sequence[bool]:
    evaluator = Evaluator(Settings(rules=rules))
    verdicts = [evaluator.grade(*attempt) for attempt in attempts.values()]
    for name, verdict in zip(attempts, verdicts, strict=True):
        if verdict.outcome in ("error", "ungradable"):
            sys.exit(f"No verdict under {rules} rules for {name}: {verdict.detail}")
    return [verdict.resolved for verdict in verdicts]


def swebench(attempts: Attempts, python: str, folder: Path) -> Sequence[bool]:
    from official_images import official_row
    from swe_eval_envs.docker.engine import Engine
    from swe_eval_envs.docker.pulls import Pulls

    evaluator = Evaluator(Settings(backend="docker"))
    pulls = Pulls(Engine(evaluator.store), evaluator.settings.notify)
    ids = [f"made__up-{number}" for number in range(len(attempts))]
    with (folder / "rows.jsonl").open("w") as rows, (folder / "predictions.jsonl").open("w") as predictions:
        for name, (task, patch) in zip(ids, attempts.values(), strict=True):
            row = official_row(evaluator.bench(task)[0], task, pulls).changed(instance_id=name)
            print(json.dumps(row.model_dump(), default=str), file=rows)
            prediction = {"instance_id": name, "model_name_or_path": "m", "model_patch": patch.decode()}
            print(json.dumps(prediction), file=predictions)
    arguments = ["-d", "rows.jsonl", "-p", "predictions.jsonl", "-id", "non-fixes", "--max_workers", "8"]
    command = [python, "-m", "swebench.harness.run_evaluation", *arguments]
    subprocess.run(command, cwd=folder, stdout=sys.stderr, check=True)
    report: dict[str, Any] = json.loads((folder / "m.non-fixes.json").read_text())
    return [name in report["resolved_ids"] for name in ids]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--official", metavar="PYTHON", help="an interpreter that has swebench 5.0.2")
    parser.add_argument("--only", default="", metavar="TEXT", help="non-fixes with this in their names")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        attempts = attempts_in(Path(scratch), flags.only)
        columns = {rules: ours(attempts, rules) for rules in ("strict", "official")}
        if flags.official:
            columns["swebench"] = swebench(attempts, flags.official, Path(scratch))
    print(f"{'':<72}" + "".join(f"{grader:>10}" for grader in columns))
    for row, name in enumerate(attempts):
        print(f"{name:<72}" + "".join(f"{'resolved' if each[row] else '-':>10}" for each in columns.values()))
    rows = [row for row, name in enumerate(attempts) if not name.endswith(_CONTROL)]
    counts = (sum(column[row] for row in rows) for column in columns.values())
    print(f"{f'accepted, of {len(rows)} non-fixes':<72}" + "".join(f"{count:>10}" for count in counts))


if __name__ == "__main__":
    main()
