"""Reading a patch as people and models really write one, and noting each liberty taken."""

import codecs
import re
from dataclasses import dataclass, field
from typing import Literal

from swe_eval.errors import PatchError
from swe_eval.trees import KIND_OF_GIT_MODE, Kind

MAX_PATCH_BYTES = 64 * 2**20

_HUNK = re.compile(rb"@@+ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d{1,9}(?:,(\d{1,9}))? *@@")
_GIT_HEADER = re.compile(
    rb"(old mode|new mode|new file mode|deleted file mode|rename from|rename to|copy from|copy to"
    rb"|similarity index|dissimilarity index|index) (.*)"
)
_QUOTED = rb'"(?:[^"\\]|\\.)*"'


@dataclass
class Hunk:
    start: int | None
    """The line of the old file at which it says it begins, counted from 0."""
    lines: list[bytes]
    """Each with its marker, and with its line ending if it has one."""
    doubtful: list[bytes] = field(default_factory=list)
    """Lines after its stated length and a blank line: more of the hunk, or prose."""


@dataclass
class Section:
    """What a patch does to one file. Paths are as written, with any prefix; None is no file."""

    old: str | None = None
    new: str | None = None
    moves: Literal["rename", "copy"] | None = None
    kind: Kind | None = None
    hunks: list[Hunk] = field(default_factory=list)
    binary: bytes | None = None
    """Git's `index` line and binary data; empty for a stub that only says that the files differ."""
    submodule: bool = False


def parse(patch: bytes, repairs: list[str]) -> list[Section]:
    """The sections of a patch. What had to be put right is added to `repairs`."""
    if len(patch) > MAX_PATCH_BYTES:
        raise PatchError(f"the patch is over the limit of {MAX_PATCH_BYTES >> 20} MiB")
    sections = _Reader(_lines(patch, repairs), repairs).sections()
    if not sections:
        raise PatchError("the text holds no diff")
    return sections


def _lines(patch: bytes, repairs: list[str]) -> list[bytes]:
    """Lines without their line feeds."""
    lines = patch.removeprefix(codecs.BOM_UTF8).split(b"\n")
    headers = [line for line in lines[:-1] if line.startswith((b"diff --git ", b"@@ -"))]
    if lines[-1] == b"":
        lines.pop()
    elif not lines[-1].startswith(b"```"):
        repairs.append("added the final newline")
    # A file's own carriage returns never reach a header line.
    if headers and all(line.endswith(b"\r") for line in headers):
        repairs.append("removed carriage returns added in transport")
        lines = [line.removesuffix(b"\r") for line in lines]
    if any(line.startswith(b"```") for line in lines):
        repairs.append("took the diff out of a Markdown fence")
    return lines


class _Reader:
    def __init__(self, lines: list[bytes], repairs: list[str]) -> None:
        self.lines, self.at, self.repairs = lines, 0, repairs

    def peek(self, ahead: int = 0) -> bytes:
        return self.lines[self.at + ahead] if self.at + ahead < len(self.lines) else b"\0"

    def sections(self) -> list[Section]:
        sections: list[Section] = []
        stray = None
        while self.at < len(self.lines):
            line = self.peek()
            if line.startswith(b"diff --git ") or self._at_file_names():
                sections.append(self._section())
                stray = None
            elif _HUNK.match(line):
                raise PatchError(f"the hunk at line {self.at + 1} is cut off from any file's header")
            else:
                if line.startswith(b"```"):
                    stray = False
                elif stray is None and sections and line.strip() and line != b"-- ":
                    stray = True
                # A hunk that a bare line breaks in two must not be applied by half.
                if stray and re.match(rb"\+|-(?!-|\s)", line) and sections[-1].hunks:
                    raise PatchError(f"line {self.at + 1} looks like a change, but is outside any hunk")
                self.at += 1
        return sections

    def _at_file_names(self) -> bool:
        return (
            self.peek().startswith(b"--- ")
            and self.peek(1).startswith(b"+++ ")
            and self.peek(2).startswith(b"@@")
        )

    def _section(self) -> Section:
        section = Section()
        headers: dict[bytes, bytes] = {}
        if self.peek().startswith(b"diff --git "):
            section.old, section.new = _names_in_git_line(self.peek()[11:])
            self.at += 1
            while header := _GIT_HEADER.fullmatch(self.peek()):
                headers[header[1]] = header[2]
                self.at += 1
        if self.peek().startswith(b"--- ") and self.peek(1).startswith(b"+++ "):
            section.old, section.new = _file_name(self.peek()[4:]), _file_name(self.peek(1)[4:])
            self.at += 2
        _obey(headers, section)
        if self.peek().startswith(b"Binary files "):
            section.binary = b""
            self.at += 1
        elif self.peek() == b"GIT binary patch":
            section.binary = b"index %s\n%s" % (
                headers.get(b"index", b"").split(b" ")[0],
                self._binary_data(),
            )
        while self.peek().startswith(b"@@"):
            section.hunks.append(self._hunk())
        return section

    def _binary_data(self) -> bytes:
        start = self.at
        self.at += 1
        while self.peek().startswith((b"literal ", b"delta ")):
            while self.at < len(self.lines) and self.peek():
                self.at += 1
            self.at += 1
        return b"\n".join(self.lines[start : self.at]).rstrip(b"\n") + b"\n\n"

    def _hunk(self) -> Hunk:
        header = _HUNK.match(self.peek())
        self.at += 1
        stated = (int(header[2] or 1), int(header[3] or 1)) if header else None
        body: list[bytes] = []
        old = new = 0
        stated_end = 0 if stated == (0, 0) else None
        while (line := self.peek())[:1] in b" +-\\" or line == b"\r":
            # Within the stated length these three lines could be a removal, an addition and the next hunk.
            if self._at_file_names() and stated != (old + 1, new + 1):
                break
            if stated_end is not None and line == b"-- " and re.match(rb"\d", self.peek(1)):
                break
            body.append(line)
            self.at += 1
            old += line[:1] not in (b"+", b"\\")
            new += line[:1] not in (b"-", b"\\")
            if (old, new) == stated:
                stated_end = len(body)
        doubtful: list[bytes] = []
        rest = body[stated_end:]
        if stated_end is not None and not any(line[:1] in (b"+", b"-") for line in rest):
            body = body[:stated_end]
        elif stated_end is not None and not rest[0]:
            body, doubtful = body[:stated_end], _without_trailing_blanks(rest)
        else:
            body = _without_trailing_blanks(body)
            self.repairs.append("recounted a hunk")
        # A hunk with no old lines names the line before it.
        start = max(int(header[1]) - (header[2] != b"0"), 0) if header else None
        return Hunk(start, _with_endings(body), _with_endings(doubtful))


def _without_trailing_blanks(body: list[bytes]) -> list[bytes]:
    while body and not body[-1]:
        body.pop()
    return body


def _with_endings(body: list[bytes]) -> list[bytes]:
    lines: list[bytes] = []
    for line in body:
        if not line.startswith(b"\\"):
            # Editors strip the space that marks an empty line of context.
            lines.append((b" " + line if line in (b"", b"\r") else line) + b"\n")
        elif lines:
            lines[-1] = lines[-1].removesuffix(b"\n")
    return lines


def _obey(headers: dict[bytes, bytes], section: Section) -> None:
    mode = (headers.get(b"new mode") or headers.get(b"new file mode") or b"").strip()
    if mode:
        section.kind = KIND_OF_GIT_MODE.get(mode, "file")
    modes = (mode, headers.get(b"deleted file mode"), headers.get(b"index", b"").partition(b" ")[2])
    section.submodule = b"160000" in modes
    if b"new file mode" in headers:
        section.old = None
    if b"deleted file mode" in headers:
        section.new = None
    verbs: tuple[Literal["rename", "copy"], ...] = ("rename", "copy")
    for verb in verbs:
        source, target = headers.get(f"{verb} from".encode()), headers.get(f"{verb} to".encode())
        if source and target:
            section.moves, section.old, section.new = verb, _unquoted(source), _unquoted(target)


def _names_in_git_line(names: bytes) -> tuple[str, str]:
    if quoted := re.fullmatch(rb"(%s) (.+)|([^\"]+) (%s)" % (_QUOTED, _QUOTED), names):
        return _unquoted(quoted[1] or quoted[3]), _unquoted(quoted[2] or quoted[4])
    # Unless later lines name the files, both halves are one path, so the middle space divides them.
    middle = len(names) // 2
    old, new = (
        (names[:middle], names[middle + 1 :])
        if names[middle : middle + 1] == b" "
        else names.partition(b" ")[::2]
    )
    return _unquoted(old), _unquoted(new)


def _file_name(text: bytes) -> str | None:
    quoted = re.match(_QUOTED, text)
    name = _unquoted(quoted[0] if quoted else text.partition(b"\t")[0])
    # `diff -N` marks an absent file by the date of the epoch.
    absent = name.strip() in ("/dev/null", "a/dev/null", "b/dev/null") or re.search(
        rb"\t(1970-01-01|1969-12-31) ", text
    )
    return None if absent else name if quoted or b"\t" in text else name.rstrip()


def _unquoted(name: bytes) -> str:
    if re.fullmatch(_QUOTED, name):
        name = re.sub(rb"\\([0-3][0-7]{2}|.)", _unescaped, name[1:-1])
    return name.decode(errors="surrogateescape")


def _unescaped(escape: re.Match[bytes]) -> bytes:
    code = escape[1]
    return (
        bytes([int(code, 8)])
        if len(code) == 3
        else code.translate(bytes.maketrans(b"abfnrtv", b"\a\b\f\n\r\t\v"))
    )
