"""Narrowing a data set to the tasks that a command is about."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from swe_eval.data.datasets import Dataset
from swe_eval.data.fields import nearest
from swe_eval.data.tasks import Task
from swe_eval.errors import InputError
from swe_eval.records import digest
from swe_eval.store import Store

_COLUMN_TITLES = {"id", "ids", "instance_id", "instance_ids"}


@dataclass(frozen=True)
class Selection:
    """Filters, applied in the order of these fields."""

    ids: Sequence[str] = ()
    """Ids, globs, or files that list them."""
    repos: Sequence[str] = ()
    failed_in: str | None = None
    """A run id or a report's path: keep the tasks that it did not resolve."""
    sample: int | None = None
    seed: int = 0
    limit: int | None = None

    def apply(self, dataset: Dataset, store: Store) -> list[Task]:
        for name, count in (("sample", self.sample), ("limit", self.limit)):
            if count is not None and count < 1:
                raise InputError(f"--{name} must be at least 1.")
        tasks = list(dataset.tasks.values())
        if self.ids:
            wanted = {name for given in _each(self.ids) for name in _named_by(given, dataset)}
            tasks = [task for task in tasks if task.instance_id in wanted]
        if self.repos:
            known = {task.repo for task in dataset.tasks.values()}
            wanted = {repo for given in _each(self.repos) for repo in _repos_named_by(given, known)}
            tasks = [task for task in tasks if task.repo in wanted]
        if self.failed_in:
            from swe_eval.runs.history import failed_ids

            wanted = failed_ids(self.failed_in, store)
            tasks = [task for task in tasks if task.instance_id in wanted]
        if self.sample:
            # Ranking by hash gives the same sample in any row order, and a larger one holds a smaller.
            ranked = sorted((task.instance_id for task in tasks), key=lambda name: digest(self.seed, name))
            wanted = set(ranked[: self.sample])
            tasks = [task for task in tasks if task.instance_id in wanted]
        if not tasks:
            raise InputError(f"No task of {dataset.name} is left after the filters.")
        return tasks[: self.limit]


def _each(values: Sequence[str]) -> Sequence[str]:
    return [values] if isinstance(values, str) else values


def _named_by(given: str, dataset: Dataset) -> Iterator[str]:
    if given in dataset.tasks:
        yield given
    elif os.path.isfile(given):
        content = Path(given).read_bytes()
        lines = content.decode(json.detect_encoding(content), errors="replace").splitlines()
        for number, line in enumerate(lines, 1):
            if not line.lstrip().startswith("#"):
                yield from _named_in_line(line, dataset, f"{given}, line {number}: ")
    else:
        yield from _named_in_line(given, dataset, "")


def _named_in_line(line: str, dataset: Dataset, place: str) -> Iterator[str]:
    names = [line.strip()] if line.strip() in dataset.tasks else re.split(r"[\s,;]+", line)
    for name in names:
        bare = name if name in dataset.tasks else re.sub(r"""^\[?["']?|["']\]?$|^\]$""", "", name)
        if bare in dataset.tasks:
            yield bare
        elif matches := [known for known in dataset.tasks if fnmatchcase(known.lower(), bare.lower())]:
            yield from matches
        elif bare and not (place and bare.lower() in _COLUMN_TITLES):
            raise InputError(
                f"{place}no task of {dataset.name} matches '{bare}'{nearest(bare, dataset.tasks)}."
            )


def _repos_named_by(given: str, known: set[str]) -> list[str]:
    pattern = given.lower()
    matches = [
        repo for repo in known if fnmatchcase(repo.lower(), pattern) or repo.lower().endswith(f"/{pattern}")
    ]
    if not matches:
        raise InputError(f"No task is from the repository '{given}'{nearest(given, known)}.")
    return matches
