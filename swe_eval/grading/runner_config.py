"""Keeping a test runner's settings as the task has them, in files that hold other settings too."""

import re
import tomllib
from collections.abc import Callable

from swe_eval.runners import javascript_files
from swe_eval.trees import File

_HEADER = re.compile(rb"^(?=\[[^\n]*\][ \t]*(?:[#;][^\n]*)?\r?$)", re.MULTILINE)
_RUNNER_HEADER = re.compile(rb"\[+\s*(tool[.:])?pytest\b")


def _in_toml(content: bytes) -> object:
    return tomllib.loads(content.decode()).get("tool", {}).get("pytest")


def _in_ini(content: bytes) -> object:
    # Any mention of pytest in brackets counts, since INI parsers differ on what starts a section.
    sections = re.split(rb"[\r\n](?=\[)", b"\n" + content)
    return [section.strip() for section in sections if re.search(rb"\[[^\]\n]*pytest[^\]\n]*\]", section)]


_READERS: dict[str, Callable[[bytes], object]] = {
    "pyproject.toml": _in_toml,
    "setup.cfg": _in_ini,
    "tox.ini": _in_ini,
}


def is_shared_config(path: str) -> bool:
    return path.rpartition("/")[2] in (*_READERS, "package.json")


def with_runner_settings(path: str, file: File | None, reference: File | None) -> File | None:
    """`file` with the runner's settings of `reference`; `reference` itself if they cannot be told apart."""
    if (name := path.rpartition("/")[2]) == "package.json":
        return javascript_files.with_test_settings(file, reference)
    read = _READERS[name]
    wanted = reference.content if reference else b""
    if file is None or file.kind == "link":
        return reference
    # pytest takes the nearest such file as its root, so even one without settings changes a run.
    if reference is None and "/" in path:
        return None
    own = [part for part in _HEADER.split(file.content) if not _RUNNER_HEADER.match(part)]
    theirs = [part for part in _HEADER.split(wanted) if _RUNNER_HEADER.match(part)]
    for content in (file.content, b"\n".join([b"".join(own), *theirs])):
        try:
            if read(content) == read(wanted):
                return File(content, file.kind)
        except (ValueError, AttributeError, RecursionError):
            continue
    return reference
