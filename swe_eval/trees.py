"""A project's files as values: a tree, and changes on top of one."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

Kind = Literal["file", "executable", "link"]
KIND_OF_GIT_MODE: dict[bytes, Kind] = {b"100755": "executable", b"120000": "link"}


class File(NamedTuple):
    content: bytes
    """For a symbolic link, its target."""
    kind: Kind = "file"


Changes = Mapping[str, File | None]
"""New content by path, with None for a deleted file."""


class Tree(Protocol):
    """Files by relative POSIX path. Folders are implied."""

    @property
    def paths(self) -> Collection[str]: ...

    def get(self, path: str) -> File | None: ...


@dataclass(frozen=True)
class Changed:
    """A tree as it is after some changes."""

    base: Tree
    changes: Changes

    @cached_property
    def paths(self) -> Collection[str]:
        deleted = {path for path, file in self.changes.items() if file is None}
        return {*self.base.paths, *self.changes} - deleted

    def get(self, path: str) -> File | None:
        return self.changes[path] if path in self.changes else self.base.get(path)


def text_of(tree: Tree, path: str) -> str:
    """A file's text for inspection; empty if there is no such file."""
    file = tree.get(path)
    return file.content.decode("utf-8-sig", errors="replace") if file else ""


def folders_of(path: str) -> Iterator[str]:
    """The folders that hold a path, innermost first."""
    while path := path.rpartition("/")[0]:
        yield path
