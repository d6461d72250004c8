"""A repository at one commit: what an environment is inferred from and built for."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from swe_eval.data.tasks import Task
from swe_eval.errors import PatchError
from swe_eval.git.clones import Clones, folder_for
from swe_eval.git.repository import Repository
from swe_eval.patches.apply import apply_patch
from swe_eval.protocols import TREE
from swe_eval.records import Record, digest, printable
from swe_eval.trees import Changes, File, Tree
from swe_eval_envs.layers.layer import Layer, Layers, LayerTree
from swe_eval_envs.layers.pool import Entry, Manifest

IN_TREE = f"{TREE[1:]}/"
"""What the project's paths begin with in a layer."""


class Checkout(Record):
    """What is known of a commit without asking git again."""

    commit: str
    day: date
    layer: str
    missing: list[str] = []
    """Files that a partial clone lacks. Empty ones stand in for them."""


@dataclass(frozen=True)
class Project:
    checkout: Checkout
    layer: Layer
    clones: Clones
    task: Task = field(repr=False)

    @classmethod
    def load(cls, task: Task, clones: Clones, layers: Layers) -> "Project":
        store, key = layers.store, digest("checkout", task.repo, task.base_commit)

        def stored() -> "Project | None":
            checkout = store.load("checkouts", key, Checkout)
            project = checkout and cls(checkout, Layer(layers, checkout.layer), clones, task)
            return project if project and project.layer.is_whole() else None

        if project := stored():
            return project
        with store.lock(key):
            if project := stored():
                return project
            checkout = _check_out(*clones.find(task.repo, task.base_commit), layers)
            store.save("checkouts", key, checkout)
        return cls(checkout, Layer(layers, checkout.layer), clones, task)

    @property
    def repo(self) -> str:
        return self.task.repo

    @property
    def owner(self) -> str:
        return folder_for(self.repo).partition("__")[0]

    @cached_property
    def tree(self) -> Tree:
        return LayerTree(self.layer, IN_TREE)

    @cached_property
    def fixed(self) -> Changes:
        """What the gold patch changes, which may add requirements. Nothing, if it needs a setup patch first."""
        try:
            return apply_patch(self.task.patch, self.tree, trusted=True).changes
        except PatchError:
            return {}

    @cached_property
    def clone(self) -> Repository:
        return self.clones.find(self.repo, self.checkout.commit)[0]

    @property
    def notes(self) -> list[str]:
        missing = self.checkout.missing
        more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
        return [f"empty files stand in for what the clone lacks: {', '.join(missing[:5])}{more}"] * bool(
            missing
        )


def _check_out(clone: Repository, commit: str, layers: Layers) -> Checkout:
    listing = clone.listing(commit)
    entries: Manifest = {path: Entry(*entry) for path, entry in listing.files.items()}
    absent = [entry for entry in set(entries.values()) if not layers.pool.has(entry)]
    for entry, content in zip(absent, clone.blobs([entry.blob for entry in absent]), strict=True):
        layers.pool.write(entry, content)
    entries |= {path: layers.pool.add(File(b"")) for path in listing.missing}
    entries |= {path: Entry("folder") for path in listing.submodules}
    # git stores any name that it is given, though it refuses to check these out.
    safe = {
        path: entry for path, entry in entries.items() if not {"", ".", "..", ".git"} & set(path.split("/"))
    }
    layer = layers.add({TREE[1:]: Entry("folder")} | {IN_TREE + path: entry for path, entry in safe.items()})
    missing = [printable(path) for path in listing.missing]
    return Checkout(commit=commit, day=clone.day(commit), layer=layer.name, missing=missing)
