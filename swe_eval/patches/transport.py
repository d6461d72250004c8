"""Undoing what chat windows, editors and Windows do to the text of a patch."""

import codecs
import re

_FIRST_HEADER = re.compile(rb"^([ \t]*+)(?:diff --git |--- .*+\n[ \t]*+\+\+\+ )", re.MULTILINE)


def lines_of(patch: bytes, repairs: list[str]) -> list[bytes]:
    """The patch's lines, without their line feeds."""
    patch = patch.removeprefix(codecs.BOM_UTF8)
    lines = patch.split(b"\n")
    if (first := _FIRST_HEADER.search(patch)) and first[1] and not re.search(rb"\n(@@|diff --git )", patch):
        repairs.append("removed the indentation of the whole diff")
        lines = [line.removeprefix(first[1]) for line in lines]
    # A file's own carriage returns never reach a header line.
    headers = [line for line in lines[:-1] if line.startswith((b"diff --git ", b"@@"))]
    if lines[-1] == b"":
        lines.pop()
    elif not lines[-1].startswith(b"```"):
        repairs.append("added the final newline")
    if headers and all(line.endswith(b"\r") for line in headers):
        repairs.append("removed carriage returns added in transport")
        lines = [line.removesuffix(b"\r") for line in lines]
    if any(line.startswith(b"```") for line in lines):
        repairs.append("took the diff out of a Markdown fence")
    return lines
