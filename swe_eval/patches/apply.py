"""Turning a patch into changes to a tree. No path in a patch ever reaches the host's file system."""

from dataclasses import dataclass

from swe_eval.errors import PatchError
from swe_eval.patches.binary import apply_binary
from swe_eval.patches.hunks import apply_hunks
from swe_eval.patches.limits import Budget
from swe_eval.patches.parse import Section, parse
from swe_eval.patches.paths import check_folders, path_of, safe
from swe_eval.records import printable
from swe_eval.trees import Changed, Changes, File, Tree


@dataclass(frozen=True)
class Applied:
    changes: Changes
    repairs: list[str]


def apply_patch(patch: bytes, tree: Tree, *, trusted: bool = False) -> Applied:
    """What a patch changes. Raises `PatchError` unless all of it applies, in exactly one way.

    A task's own patches are `trusted`: they were checked with git, so a shifted hunk goes where git puts it.
    """
    work = _Work(tree, trusted)
    for section in parse(patch, work.repairs) if patch.strip() else ():
        try:
            work.apply(section)
        except PatchError as error:
            name = (section.new or section.old or "/dev/null").removeprefix("b/").removeprefix("a/")
            raise PatchError(printable(f"{name[:200]}: {str(error)[:500]}")) from None
    for path in work.displaced:
        raise PatchError(printable(f"{path}: the patch moves a file there, but it already exists"))
    changes = {path: file for path, file in work.changes.items() if file != tree.get(path)}
    check_folders(changes, tree)
    return Applied(changes, [printable(repair) for repair in dict.fromkeys(work.repairs)])


class _Work:
    def __init__(self, base: Tree, trusted: bool) -> None:
        self.base, self.trusted = base, trusted
        self.changes: dict[str, File | None] = {}
        self.tree = Changed(base, self.changes)
        self.repairs: list[str] = []
        self.budget = Budget()
        self.displaced: dict[str, File] = {}
        """Files that another was moved onto. Each has to move on or be deleted, as when two trade places."""

    def apply(self, section: Section) -> None:
        if section.moves:
            old, new = safe(section.old), safe(section.new)
        else:
            old = new = path_of(section, self.tree, self.repairs)
        if section.submodule or (section.binary == [] and not section.deletes):
            self.repairs.append(f"left out {new}, for which the patch holds no content")
            if not section.moves or section.submodule:
                return
        leaves = section.deletes or section.moves == "rename"
        was_displaced = leaves and old in self.displaced
        after = self._patched(
            self.displaced.pop(old) if was_displaced else self._before(section, old), section
        )
        if leaves and not was_displaced:
            self.changes[old] = None
        if section.deletes:
            if after.content and section.hunks:
                raise PatchError("the patch deletes it, but not all of its lines")
            return
        if section.moves and (there := self.tree.get(new)):
            self.displaced[new] = there
        self.changes[new] = after

    def _before(self, section: Section, path: str) -> File:
        # Git describes a copy by its source as it was before the patch.
        file = (self.base.get(path) if section.moves == "copy" else None) or self.tree.get(path)
        if file and section.adds:
            raise PatchError("the patch adds it, but it already exists")
        # Plain diffs, and models, add a file by a hunk that starts from nothing.
        if file is None and (section.moves or not (section.adds or section.has_only(b"+"))):
            raise PatchError("no such file in the tree")
        return file or File(b"")

    def _patched(self, before: File, section: Section) -> File:
        if section.binary or not section.hunks:
            self.budget.handle(len(before.content))
        if section.binary:
            content = apply_binary(before.content, section.binary, section.old_blob, self.budget)
        else:
            content = apply_hunks(
                before.content, section.hunks, self.repairs, self.budget, nearest=self.trusted
            )
        after = File(content, section.kind or before.kind)
        if after.kind == "link" and not section.deletes and (not 0 < len(content) < 1024 or b"\0" in content):
            raise PatchError("not a valid target for a link")
        return after
