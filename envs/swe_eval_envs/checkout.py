"""A commit's files, with those of its submodules, as a layer."""

import posixpath
import re
from datetime import date

from swe_eval.errors import PassingFault, Ungradable
from swe_eval.git.clones import Clones, child_named, folder_for
from swe_eval.git.repository import Repository
from swe_eval.protocols import TREE
from swe_eval.records import Record, printable
from swe_eval.trees import File
from swe_eval_envs.layers.layer import Layers
from swe_eval_envs.layers.pool import Entry, Manifest, Pool

IN_TREE = f"{TREE[1:]}/"
"""What the project's paths begin with in a layer."""

_DEEPEST_SUBMODULE = 4


class Checkout(Record):
    """What is known of a commit without asking git again."""

    commit: str
    day: date
    layer: str
    missing: list[str] = []
    """Files that a partial clone lacks. Empty ones stand in for them."""
    unfetched: dict[str, str] = {}
    """Submodules that could not be had, each with the reason. Their folders are empty."""


def check_out(repo: str, revision: str, clones: Clones, layers: Layers) -> Checkout:
    clone, commit = clones.find(repo, revision)
    reader = _Reader(clones, layers.pool)
    reader.read(repo, clone, commit, "", 0)
    # git stores any name that it is given, though it refuses to check these out.
    safe = {
        IN_TREE + path: entry
        for path, entry in reader.entries.items()
        if not {"", ".", "..", ".git"} & set(path.split("/"))
    }
    layer = layers.add({TREE[1:]: Entry("folder")} | safe)
    return Checkout(
        commit=commit,
        day=clone.day(commit),
        layer=layer.name,
        missing=reader.missing,
        unfetched=reader.unfetched,
    )


class _Reader:
    def __init__(self, clones: Clones, pool: Pool) -> None:
        self.clones, self.pool = clones, pool
        self.entries: Manifest = {}
        self.missing: list[str] = []
        self.unfetched: dict[str, str] = {}

    def read(self, repo: str, clone: Repository, commit: str, prefix: str, depth: int) -> None:
        listing = clone.listing(commit)
        entries = {path: Entry(*entry) for path, entry in listing.files.items()}
        absent = [entry for entry in set(entries.values()) if not self.pool.has(entry)]
        for entry, content in zip(absent, clone.blobs([entry.blob for entry in absent]), strict=True):
            self.pool.write(entry, content)
        entries |= {path: self.pool.add(File(b"")) for path in listing.missing}
        entries |= {path: Entry("folder") for path in listing.submodules}
        self.entries |= {prefix + path: entry for path, entry in entries.items()}
        self.missing += [printable(prefix + path) for path in listing.missing]
        settings = (
            self.pool.read(entries[".gitmodules"]).decode(errors="replace")
            if ".gitmodules" in listing.files
            else ""
        )
        for section in settings.split("[submodule")[1:] if depth < _DEEPEST_SUBMODULE else ():
            fields = dict(re.findall(r'(?m)^\s*(path|url)\s*=\s*"?(.*?)"?\s*$', section))
            if (path := fields.get("path")) in listing.submodules and path:
                try:
                    name = self._submodule(fields.get("url", ""), repo)
                    self.read(
                        name, *self.clones.find(name, listing.submodules[path]), f"{prefix}{path}/", depth + 1
                    )
                except (PassingFault, Ungradable) as error:
                    self.unfetched[prefix + path] = str(error)

    def _submodule(self, url: str, parent: str) -> str:
        """A repository must not make us read the user's other folders, or call any host that it likes."""
        if url.startswith("../"):
            above = posixpath.normpath(f"/{folder_for(parent).replace('__', '/', 1)}/{url}")
            url = (
                f"https://github.com{above}"
                if re.fullmatch(r"(.*github\.com[:/])?\w[\w.-]*/[\w.-]+", parent)
                else above
            )
        if found := re.fullmatch(
            r"(?:(?:https?|git)://|git@)github\.com[:/](\w[\w.-]*/[\w.-]+?)(?:\.git)?/?", url
        ):
            return f"https://github.com/{found[1]}.git"
        if clone := child_named(self.clones.folder, url):
            return str(clone)
        raise Ungradable(
            f"only GitHub's submodules are fetched; give --repos a clone called {folder_for(url)}"
        )
