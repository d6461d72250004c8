"""The logs of Python's test runners, read with the same slips as the lists of published tasks were."""

import re
from collections.abc import Iterator
from itertools import pairwise

from swe_eval.runners.pytest import ENUM_VALUES, last_part_of_path

Statuses = Iterator[tuple[str, str]]

_WORDS = ("PASSED", "FAILED", "ERROR", "SKIPPED", "XFAIL")
_COLOUR_OR_CONTROL = re.compile(r"\[\d+m|[\x01-\x1f]")


class ParserCrash(Exception):
    """The log holds a line on which the official parser raises an exception."""


def pytest(log: str) -> Statuses:
    """The second word of each summary line, so an id ends at its first space."""
    for line in log.split("\n"):
        if line.startswith(_WORDS):
            words = (line.replace(" - ", " ") if line.startswith("FAILED") else line).split()
            if _names_a_test(words):
                yield words[1], words[0]


def pytest_options(log: str) -> Statuses:
    return ((last_part_of_path(name), status) for name, status in pytest(log))


def matplotlib(log: str) -> Statuses:
    for constant, value in ENUM_VALUES.items():
        log = log.replace(constant, value)
    return pytest(log)


def pytest_v2(log: str) -> Statuses:
    """All of a line but its status, so the reason after an ERROR or XFAIL becomes part of the id."""
    for coloured in log.split("\n"):
        line = _COLOUR_OR_CONTROL.sub("", coloured)
        if line.startswith(_WORDS):
            words = (line.partition(" - ")[0] if line.startswith("FAILED") else line).split()
            if _names_a_test(words):
                yield " ".join(words[1:]), words[0]
        elif line.endswith(_WORDS) and len(words := line.split()) > 1:
            yield " ".join(words[:-1]), words[-1]


def _names_a_test(words: list[str]) -> bool:
    """pytest sums up skips as `SKIPPED [count] file:line`."""
    return len(words) > 1 and not (words[0] == "SKIPPED" and re.fullmatch(r"\[\d+\]", words[1]))


def seaborn(log: str) -> Statuses:
    for line in log.split("\n"):
        match line.split():
            case [_, name, *_] if line.startswith("FAILED"):
                yield name, "FAILED"
            case [name, "PASSED", *_] if " PASSED " in line:
                yield name, "PASSED"
            case [_, name, *_] if line.startswith("PASSED") and " PASSED " not in line:
                yield name, "PASSED"


def sympy(log: str) -> Statuses:
    lines = log.split("\n")
    for line in lines:
        # Meant for the heading of a failure, `___ file.py:test ___`, but many other lines pass for one.
        if ".py:" in (inner := line.partition(" ")[2].rpartition(" ")[0]):
            yield inner, "FAILED"
    endings = {"ok": "PASSED", "F": "FAILED", "E": "ERROR"}
    for line in map(str.strip, lines):
        if line.startswith("test_") and (status := endings.get(line.rpartition(" ")[2])):
            yield line.split()[0], status


_DOTS = " ... "
_ALWAYS_PASSES = "--version is equivalent to version"
_FUSED = "Applying sites.0002_alter_domain_unique...test_no_migrations"
_BANNER = f"{_DOTS}Testing against Django installed in "
_INTERRUPTION = re.compile(r"Internal Server Error: /.*/|System check identified no issues \(0 silenced\)")


def django(log: str) -> Statuses:
    """What stands before the dots, which for a test with a docstring is that docstring's first line."""
    lines = log.split("\n")
    latest = None
    for line in map(str.strip, lines):
        if _DOTS in line:
            latest = line.partition(_DOTS)[0]
        yield from _django_line(line)
        if latest is not None and line.startswith("ok"):
            yield latest, "PASSED"
    yield from _interrupted_passes(lines)


def _django_line(line: str) -> Statuses:
    if _ALWAYS_PASSES in line:
        yield _ALWAYS_PASSES, "PASSED"
    name, dots, word = line.rpartition(_DOTS)
    if dots and word in ("ok", "OK", " OK"):
        if line.startswith(_FUSED):
            name, line = name.partition("...")[2], line.partition("...")[2]
        yield name, "PASSED"
    if f"{_DOTS}skipped" in line:
        yield line.partition(f"{_DOTS}skipped")[0], "SKIPPED"
    for printed, status in (("FAIL", "FAILED"), ("ERROR", "ERROR")):
        if dots and word == printed:
            yield line.partition(_DOTS + printed)[0], status
        if line.startswith(f"{printed}:"):
            if len(words := line.split()) < 2:
                raise ParserCrash(line[:80])
            yield words[1], status


def _interrupted_passes(lines: list[str]) -> Statuses:
    """Tests whose `ok` follows one of three known messages. These passes overrule any other status."""
    under_banner = None
    for line, following in pairwise(lines):
        if under_banner is None and _BANNER in line:
            under_banner = line.partition(_BANNER)[0]
        if following != "ok":
            continue
        if under_banner is not None and line.endswith(" silenced)."):
            yield under_banner, "PASSED"
            under_banner = None
        name, dots, message = line.rpartition(_DOTS)
        if dots and _INTERRUPTION.fullmatch(message):
            yield name, "PASSED"
