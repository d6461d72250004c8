"""How many predictions apply by our rules and by the official chain, and where the two trees differ.

    python benchmarks/patches.py DATASET PREDICTIONS... [--repos DIR]

No environment is built and no test runs. The official chain's tools run in a bare sandbox.
"""

import argparse
import re
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from swe_eval_envs.layers.layer import Layers
from swe_eval_envs.payload import payload_for
from swe_eval_envs.sandbox import process
from swe_eval_envs.sandbox.bwrap import Bubblewrap

from swe_eval.data.datasets import load_dataset
from swe_eval.data.predictions import load_predictions
from swe_eval.errors import PatchError
from swe_eval.git.clones import Clones
from swe_eval.git.repository import Repository
from swe_eval.official.applying import apply_officially
from swe_eval.patches.apply import apply_patch
from swe_eval.protocols import Completed, Job
from swe_eval.store import Store
from swe_eval.trees import Changes, File, Tree


class Commit:
    """A tree that reads a file from the clone only when it is asked for."""

    def __init__(self, clone: Repository, commit: str) -> None:
        self.paths = clone.listing(commit).files
        self._content = cache(lambda blob: next(clone.blobs([blob])))

    def get(self, path: str) -> File | None:
        if path not in self.paths:
            return None
        kind, blob = self.paths[path]
        return File(self._content(blob), kind)


def compare(patch: bytes, tree: Tree, run: Callable[[Job], Completed]) -> tuple[str, str, list[str]]:
    """How the two sides fare, why if they differ, and our repairs."""
    theirs: Changes | None
    try:
        theirs = apply_officially(patch, tree, run)
    except PatchError:
        theirs = None
    try:
        ours = apply_patch(patch, tree)
    except PatchError as error:
        return (
            ("neither applies", "", [])
            if theirs is None
            else ("only the official chain applies", str(error), [])
        )
    if theirs is None:
        return "only ours applies", "", ours.repairs
    # The official tools leave backups and rejected hunks behind.
    paths = {*ours.changes, *(path for path in theirs if not re.search(r"\.(orig|rej)$", path))}
    differing = sorted(path for path in paths if ours.changes.get(path, ()) != theirs.get(path, ()))
    return f"both apply, {'another' if differing else 'the same'} tree", ", ".join(differing), ours.repairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("predictions", nargs="+")
    parser.add_argument("--repos", type=Path)
    options = parser.parse_args()
    store = Store.default()
    dataset, clones = load_dataset(options.dataset), Clones(store, options.repos)
    run = partial(run_bare, Bubblewrap(Layers(store)))
    for source in options.predictions:
        print(source, flush=True)
        counts: Counter[str] = Counter()
        for prediction in load_predictions(source, dataset):
            if not prediction.model_patch.strip():
                counts["empty"] += 1
                continue
            task = dataset.tasks[prediction.instance_id]
            outcome, why, repairs = compare(
                prediction.model_patch, Commit(*clones.find(task.repo, task.base_commit)), run
            )
            counts.update([outcome, *(f"repair: {repair}" for repair in repairs)])
            if why:
                print(f"  {task.instance_id}: {outcome}: {why}", flush=True)
        for outcome, count in sorted(counts.items()):
            print(f"{count:6} {outcome}", flush=True)


def run_bare(bwrap: Bubblewrap, job: Job) -> Completed:
    return process.run(bwrap.command([], {}), job, payload_for(job))


if __name__ == "__main__":
    main()
