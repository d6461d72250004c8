"""Which file of a tree a section means, and which paths a patch may not use."""

from swe_eval.errors import PatchError
from swe_eval.patches.parse import Section
from swe_eval.records import printable
from swe_eval.trees import Changed, Changes, Tree, folders_of

MAX_PATH_BYTES = 1000


def path_of(section: Section, tree: Tree, repairs: list[str]) -> str:
    """The one path that a section, other than a rename or a copy, is about."""
    old, new = section.old, section.new
    written = new or old
    if not written:
        raise PatchError("a header names no file")
    stripped = written.partition("/")[2]
    if (old is None or old.startswith("a/")) and (new is None or new.startswith("b/")):
        if old and old[2:] != stripped:
            raise PatchError(f"its old name is {old[2:]}, but the patch does not say that it is renamed")
        return safe(stripped)
    repairs.append("read paths that lack the a/ and b/ prefixes")
    has_other_prefixes = old and stripped and old != written and old.partition("/")[2] == stripped
    if written.startswith("/") or section.adds:
        return safe(stripped if has_other_prefixes and not written.startswith("/") else written)
    # `diff x.orig x` and `diff x x.new` both mean the file that the tree has.
    names = dict.fromkeys(safe(name) for name in (written, stripped, old) if name and name[0] != "/")
    found = [name for name in names if tree.get(name)]
    if len(found) > 1 and old and new and old != new:
        raise PatchError(f"the path could mean {found[0]} or {found[1]}")
    return found[0] if found else safe(stripped if has_other_prefixes else written)


def safe(path: str | None) -> str:
    """The path in its plain spelling, if a patch may write to it."""
    parts = [part for part in (path or "").split("/") if part not in ("", ".")]
    if not path or not parts or path.startswith("/") or ".." in parts or "\0" in path:
        raise PatchError("the path leads outside the tree")
    if any(part.lower().rstrip(". ") == ".git" for part in parts):
        raise PatchError("the path leads into .git")
    sizes = [len(part.encode(errors="surrogateescape")) for part in parts]
    if sum(sizes) + len(sizes) - 1 > MAX_PATH_BYTES or max(sizes) > 255 or len(parts) > 64:
        raise PatchError("the path is too long")
    return "/".join(parts)


def check_folders(changes: Changes, tree: Tree) -> None:
    """No new file may stand behind a link or a file, nor in place of a folder."""
    added = {path for path, file in changes.items() if file and path not in tree.paths}
    if not added:
        return
    after = Changed(tree, changes)
    innermost = {path.rpartition("/")[0] for path in after.paths}
    for folder in sorted(innermost):
        for name in (folder, *folders_of(folder)):
            if name in after.paths and (obstacle := after.get(name)):
                inside = min(path for path in after.paths if path.startswith(f"{name}/"))
                what = "a link" if obstacle.kind == "link" else "a file"
                raise PatchError(
                    printable(f"{inside}: the path leads through {name}, which is {what}")
                    if inside in added
                    else printable(f"{name}: the patch adds it as {what}, but it is a folder")
                )
