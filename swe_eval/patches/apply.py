"""Turning a patch into changes to a tree. No path in a patch ever reaches the host's file system."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from swe_eval.errors import PatchError
from swe_eval.git.command import GitError, git
from swe_eval.patches.hunks import apply_hunks
from swe_eval.patches.parse import Section, parse
from swe_eval.records import printable
from swe_eval.trees import Changed, Changes, File, Tree, folders_of


@dataclass(frozen=True)
class Applied:
    changes: Changes
    repairs: list[str]


def apply_patch(patch: bytes, tree: Tree, *, trusted: bool = False) -> Applied:
    """What a patch changes. Raises `PatchError` unless all of it applies, in exactly one way.

    A task's own patches are `trusted`: they were checked with git, so a shifted hunk goes where git puts it.
    """
    changes: dict[str, File | None] = {}
    repairs: list[str] = []
    if patch.strip():
        for section in parse(patch, repairs):
            try:
                changes |= _apply_section(section, tree, Changed(tree, changes), repairs, trusted)
            except PatchError as error:
                raise PatchError(
                    printable(f"{section.new or section.old}: {error}").removeprefix("b/")
                ) from None
    changes = {path: file for path, file in changes.items() if file != tree.get(path)}
    _check_folders(changes, tree)
    return Applied(changes, [printable(repair) for repair in dict.fromkeys(repairs)])


def _apply_section(section: Section, base: Tree, tree: Changed, repairs: list[str], trusted: bool) -> Changes:
    old, new = _paths(section, tree, repairs)
    if section.submodule or (section.binary == b"" and new is not None):
        repairs.append(f"left out {new or old}, for which the patch holds no content")
        return {}
    # Git describes renames and copies by the tree before the patch, so that two files can trade places.
    before = File(b"") if old is None else (base.get(old) if section.moves else None) or tree.get(old)
    if before is None:
        # Plain diffs, and models, add a file by a hunk that starts from nothing.
        if not section.hunks or any(line[:1] != b"+" for hunk in section.hunks for line in hunk.lines):
            raise PatchError("no such file in the tree")
        before = File(b"")
    if old is None and new is not None and tree.get(new) is not None:
        raise PatchError("the patch adds it, but it already exists")
    if section.binary:
        content = _apply_binary(before.content if old else None, section.binary, deletes=new is None)
    else:
        content = apply_hunks(before.content, section.hunks, repairs, nearest=trusted)
    if new is None:
        if content and section.hunks:
            raise PatchError("the patch deletes it, but not all of its lines")
        return {old: None} if old else {}
    after = File(content, section.kind or before.kind)
    if after.kind == "link" and (not 0 < len(content) < 1024 or b"\0" in content):
        raise PatchError("not a valid target for a link")
    return (
        {old: None, new: after}
        if old and section.moves == "rename" and old not in tree.changes
        else {new: after}
    )


def _paths(section: Section, tree: Tree, repairs: list[str]) -> tuple[str | None, str | None]:
    """The section's paths in the tree."""
    old, new = section.old, section.new
    if section.moves:
        return _safe(old), _safe(new)
    written = new or old
    if not written:
        raise PatchError("a header names no file")
    stripped = written.partition("/")[2]
    if (old is None or old.startswith("a/")) and (new is None or new.startswith("b/")):
        path = stripped
        if old and new and old[2:] != path:
            raise PatchError(f"its old name is {old[2:]}, but the patch does not say that it is renamed")
    else:
        _safe(written)
        repairs.append("read paths that lack the a/ and b/ prefixes")
        found = [name for name in (_safe(written), stripped) if name and tree.get(name)]
        differ_in_prefix = old and new and old != new and old.partition("/")[2] == stripped
        if old is None or not found:
            path = stripped if differ_in_prefix else written
        elif len(found) == 1 or old == new or new is None:
            path = found[0]
        else:
            raise PatchError(f"the path could mean {found[0]} or {found[1]}")
    return (_safe(path) if old else None), (_safe(path) if new else None)


def _safe(path: str | None) -> str:
    parts = [part for part in (path or "").split("/") if part not in ("", ".")]
    if not path or not parts or path.startswith("/") or ".." in parts or "\0" in path:
        raise PatchError("the path leads outside the tree")
    if any(part.lower().rstrip(". ") == ".git" for part in parts):
        raise PatchError("the path leads into .git")
    if len(path) > 2048 or any(len(part.encode(errors="surrogateescape")) > 255 for part in parts):
        raise PatchError("the path is too long")
    return "/".join(parts)


def _check_folders(changes: Changes, tree: Tree) -> None:
    after = Changed(tree, changes)
    added = {path for path, file in changes.items() if file and path not in tree.paths}
    for path in added:
        for folder in folders_of(path):
            if obstacle := after.get(folder):
                what = "a link" if obstacle.kind == "link" else "a file"
                raise PatchError(printable(f"{path}: the path leads through {folder}, which is {what}"))
    if added:
        for folder in {path.rpartition("/")[0] for path in after.paths}:
            if clash := added.intersection((folder, *folders_of(folder))):
                raise PatchError(printable(f"{clash.pop()}: the patch adds it as a file, but it is a folder"))


def _apply_binary(before: bytes | None, data: bytes, *, deletes: bool) -> bytes:
    """Git decodes its own binary format, on a scratch file with a name of ours."""
    mode = b"new file mode 100644\n" if before is None else b"deleted file mode 100644\n" if deletes else b""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "file")
        if before is not None:
            file.write_bytes(before)
        try:
            git("apply", cwd=file.parent, stdin=b"diff --git a/file b/file\n" + mode + data)
        except GitError as error:
            raise PatchError(f"its binary data does not apply ({str(error).splitlines()[0]})") from None
        return file.read_bytes() if file.exists() else b""
