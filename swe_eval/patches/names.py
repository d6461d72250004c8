"""File names, as the header lines of a diff spell them."""

import re

from swe_eval.errors import PatchError

_QUOTED = rb'"(?:[^"\\]|\\.)*+"'
_TIME = re.compile(rb"(?<! ) ++\d{4}-\d\d-\d\d \d\d:\d\d.*")
_MAX_LINE_BYTES = 20_000


def names_in_git_line(names: bytes) -> tuple[str, str]:
    """The two names after `diff --git`."""
    if quoted := re.fullmatch(rb"(%s) (.+)|([^\"]+) (%s)" % (_QUOTED, _QUOTED), _bounded(names)):
        return unquoted(quoted[1] or quoted[3]), unquoted(quoted[2] or quoted[4])
    # Unless later lines name the files, both halves are one path, so the middle space divides them.
    middle = len(names) // 2
    if names[middle : middle + 1] == b" ":
        return unquoted(names[:middle]), unquoted(names[middle + 1 :])
    old, _, new = names.rstrip().partition(b" ")
    return unquoted(old), unquoted(new)


def name_in_file_line(text: bytes) -> str | None:
    """The name after `---` or `+++`; None for `/dev/null`."""
    if quoted := re.match(_QUOTED, _bounded(text)):
        return unquoted(quoted[0])
    name = unquoted(text.partition(b"\t")[0] if b"\t" in text else _TIME.sub(b"", text).rstrip())
    return None if name in ("/dev/null", "a/dev/null", "b/dev/null") else name


def is_dated_at_epoch(text: bytes) -> bool:
    """How `diff -N` marks the side on which a file is absent."""
    return bool(re.search(rb"\t(1970-01-01|1969-12-31) ", text))


def unquoted(name: bytes) -> str:
    if re.fullmatch(_QUOTED, _bounded(name)):
        name = re.sub(rb"\\([0-3][0-7]{2}|.)", _unescaped, name[1:-1])
    return name.decode(errors="surrogateescape")


def _unescaped(escape: re.Match[bytes]) -> bytes:
    if len(code := escape[1]) == 3:
        return bytes([int(code, 8)])
    return code.translate(bytes.maketrans(b"abfnrtv", b"\a\b\f\n\r\t\v"))


def _bounded(text: bytes) -> bytes:
    if len(text) > _MAX_LINE_BYTES:
        raise PatchError("a path in a header is too long")
    return text
