"""Making the demo's repository, tasks and predictions from `timesheet.toml`."""

import difflib
import json
import tempfile
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from importlib.resources import files
from pathlib import Path
from typing import Literal

from swe_eval.errors import InputError
from swe_eval.git.command import git
from swe_eval.git.repository import Repository
from swe_eval.grading.verdict import Verdict
from swe_eval.records import Model
from swe_eval.store import write_atomically

MODEL = "demo-agent"


class Edit(Model):
    path: str
    old: str | None = None
    new: str

    def applied(self, tree: Mapping[str, str]) -> dict[str, str]:
        text = tree[self.path]
        return {**tree, self.path: text + self.new if self.old is None else text.replace(self.old, self.new)}

    def diff(self, tree: Mapping[str, str]) -> str:
        before, after = (each[self.path].splitlines(keepends=True) for each in (tree, self.applied(tree)))
        lines = difflib.unified_diff(before, after, f"a/{self.path}", f"b/{self.path}")
        return f"diff --git a/{self.path} b/{self.path}\n{''.join(lines)}"


class Bug(Model):
    day: date
    title: str
    issue: str
    failing: list[str]
    tests: Edit
    fix: Edit
    attempt: Edit | None = None
    kind: Literal["right", "partial", "regressing", "empty"]
    """What sort of patch the attempt is."""

    def deserves(self, verdict: Verdict) -> bool:
        """Whether this is the verdict that the attempt was written to get."""
        failures, failing = set(verdict.failures), set(self.failing)
        return {
            "right": verdict.resolved,
            "partial": verdict.reason == "tests_failed" and failures < failing,
            "regressing": verdict.reason == "tests_failed" and failures.isdisjoint(failing),
            "empty": verdict.reason == "empty_patch",
        }[self.kind]


class History(Model):
    day: date
    files: dict[str, str]
    passing: list[str]
    bugs: list[Bug]


@dataclass(frozen=True)
class Example:
    repository: Path
    tasks: Path
    predictions: Path
    bugs: dict[str, Bug]
    """By task id."""


def make_example(folder: Path) -> Example:
    """Write the example into a folder. Its commits are the same every time."""
    history = History.model_validate(
        tomllib.loads((files(__package__) / "timesheet.toml").read_text("utf-8"))
    )
    bugs = {f"timesheet-{number}": bug for number, bug in enumerate(history.bugs, 1)}
    example = Example(folder / "timesheet", folder / "tasks.jsonl", folder / "predictions.jsonl", bugs)
    trees = [history.files]
    for bug in history.bugs:
        trees.append(bug.tests.applied(bug.fix.applied(trees[-1])))
    messages = [(history.day, "Add up working hours"), *((bug.day, bug.title) for bug in history.bugs)]
    commits = _make_repository(example, b"".join(map(_commit, messages, trees)))

    tasks, predictions, passing = [], [], history.passing
    for (name, bug), tree, commit in zip(bugs.items(), trees, commits, strict=False):
        tasks.append(
            {
                "instance_id": name,
                "repo": str(example.repository.resolve()),
                "base_commit": commit,
                "problem_statement": bug.issue,
                "patch": bug.fix.diff(tree),
                "test_patch": bug.tests.diff(tree),
                "FAIL_TO_PASS": bug.failing,
                "PASS_TO_PASS": [test for test in passing if test.startswith(bug.tests.path)],
            }
        )
        patch = bug.attempt.diff(tree) if bug.attempt else ""
        predictions.append({"instance_id": name, "model_name_or_path": MODEL, "model_patch": patch})
        passing = passing + bug.failing
    _write_rows(example.tasks, tasks)
    _write_rows(example.predictions, predictions)
    return example


def _commit(message: tuple[date, str], tree: Mapping[str, str]) -> bytes:
    """A commit in the language of git fast-import."""
    day, title = message
    moment = int(datetime.combine(day, time(12), UTC).timestamp())
    head = f"commit refs/heads/main\ncommitter Demo <demo@example.com> {moment} +0000\n"
    contents = (f"M 100644 inline {path}\n".encode() + _data(text) for path, text in tree.items())
    return head.encode() + _data(title) + b"".join(contents)


def _data(text: str) -> bytes:
    return b"data %d\n%s\n" % (len(text.encode()), text.encode())


def _make_repository(example: Example, stream: bytes) -> Sequence[str]:
    """Gives the ids of the commits, the oldest first. A repository from an earlier demo is left as it is."""
    folder = example.repository.parent
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        new = Path(scratch) / "repository"
        git("init", "--quiet", "--template=", "--initial-branch=main", new)
        git("fast-import", "--quiet", cwd=new, stdin=stream)
        git("reset", "--quiet", "--hard", cwd=new)
        commits = git("rev-list", "--reverse", "main", cwd=new).decode().split()
        if not Repository.at(example.repository).resolve(commits[-1]):
            for path in (example.repository, example.tasks, example.predictions):
                if path.exists():
                    raise InputError(f"{path} is in the demo's way. Move it, or name another folder with -o.")
            new.rename(example.repository)
    return commits


def _write_rows(path: Path, rows: Iterable[object]) -> None:
    write_atomically(path, "".join(f"{json.dumps(row)}\n" for row in rows).encode())
