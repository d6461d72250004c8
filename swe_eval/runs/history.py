"""Past runs. Each id has a folder in the store, with one record for each time that its results changed."""

import os
from collections.abc import Iterator
from pathlib import Path

from pydantic import AliasPath, Field

from swe_eval.data.fields import nearest
from swe_eval.data.rows import read_rows
from swe_eval.errors import InputError
from swe_eval.records import Model
from swe_eval.runs.record import Run
from swe_eval.runs.reports import id_lists
from swe_eval.store import Store, write_atomically


class _Report(Model):
    """The part of a run report that says which run it is, and what is left to do."""

    run_id: str = ""
    model: str = Field(default="", alias="model_name_or_path")
    digest: str = Field(default="", validation_alias=AliasPath("dataset", "digest"))
    rules: str = ""
    resolved_ids: list[str] = []
    unresolved_ids: list[str]
    empty_patch_ids: list[str] = []
    incomplete_ids: list[str] = []
    error_ids: list[str] = []
    ungradable_ids: list[str] = []
    attempts: list["_Report"] = []

    def describes(self, run: Run) -> bool:
        if self.model not in run.models or (self.digest, self.rules) != (
            run.data.digest,
            run.conditions.rules,
        ):
            return False
        lists = id_lists(run.attempts(self.model)[0], run.conditions)
        return all(lists[key.removesuffix("_ids")] == names for key, names in self if key.endswith("_ids"))

    def not_resolved(self) -> set[str]:
        own = {*self.unresolved_ids, *self.empty_patch_ids, *self.incomplete_ids}
        return own.union(self.error_ids, self.ungradable_ids, *map(_Report.not_resolved, self.attempts))


def save_run(run: Run, store: Store) -> Run:
    """Keep a run, unless its id's latest record says the same. Gives the one that is kept."""
    latest = next(versions(run.id, store), None)
    if latest and latest == run.model_copy(update={"finished": latest.finished}):
        return latest
    path = store.data / "runs" / run.id / f"{run.finished:%Y%m%dT%H%M%S.%fZ}.json"
    write_atomically(path, run.model_dump_json().encode())
    return run


def versions(run_id: str, store: Store) -> Iterator[Run]:
    """An id's records, the latest first. One that is damaged is passed over."""
    for path in sorted((store.data / "runs" / run_id).glob("*.json"), reverse=True):
        try:
            yield Run.model_validate_json(path.read_bytes())
        except ValueError:
            continue


def run_ids(store: Store) -> list[str]:
    return sorted({path.parent.name for path in (store.data / "runs").glob("*/*.json")})


def latest_runs(store: Store) -> Iterator[tuple[Run, str]]:
    """Each id's latest record for each model: scripts often grade one model after another under one id."""
    for name in run_ids(store):
        seen: set[str] = set()
        for run in versions(name, store):
            yield from ((run, model) for model in run.models if model not in seen)
            seen.update(run.models)


def load_run(run: str | os.PathLike[str], store: Store | None = None) -> Run:
    """The latest record of a run id, or the record that a report was written from."""
    store, name = store or Store.default(), os.fspath(run)
    known = run_ids(store)
    if os.path.isfile(name):
        report = _read_report(Path(name))
        candidates = versions(report.run_id, store) if report.run_id in known else ()
        if found := next(filter(report.describes, candidates), None):
            return found
        raise InputError(f"The run that {name} reports on is not in the store at {store.data}.")
    if name in known and (found := next(versions(name, store), None)):
        return found
    raise InputError(f"There is no run or report '{name}'{nearest(name, known)}. `swe-eval runs` lists them.")


def failed_ids(run: str, store: Store) -> set[str]:
    """The tasks that a run left unresolved in any attempt. A report may be the official harness's."""
    if not os.path.isfile(run):
        return {result.instance_id for result in load_run(run, store).results if not result.verdict.resolved}
    return _read_report(Path(run)).not_resolved()


def _read_report(path: Path) -> _Report:
    for row in read_rows(path):
        if "unresolved_ids" in row.fields:
            return row.parse(_Report)
        break
    raise InputError(f"{path} is not a run report: it has no 'unresolved_ids'.")
