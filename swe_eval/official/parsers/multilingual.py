"""The logs of the test runners in SWE-bench Multilingual."""

import re
from collections.abc import Callable, Iterator
from xml.etree import ElementTree

from swe_eval.official.parsers.python import ParserCrash, Statuses

# No test has so long a name, and a line of any length would make these patterns slow.
_LONGEST_LINE = 4000
_TIME = r"(?:\s\(\d+\s*m?s\))?"


def _lines(log: str) -> Iterator[str]:
    return (line for line in log.split("\n") if len(line) <= _LONGEST_LINE)


def _by_line(pattern: str, passed: str, failed: str, skipped: str = "") -> Callable[[str], Statuses]:
    """A parser for results of one line each. The last three arguments list the marks, between bars."""
    kinds = {"PASSED": passed, "FAILED": failed, "SKIPPED": skipped}
    statuses = {mark: status for status, marks in kinds.items() for mark in marks.split("|") if mark}
    filled = pattern.replace("MARK", f"(?P<mark>{'|'.join(map(re.escape, statuses))})")
    result = re.compile(filled.replace("(NAME ", "(?P<name>"))

    def parse(log: str) -> Statuses:
        found = (result.fullmatch(line.strip()) for line in _lines(log))
        return ((each["name"], statuses[each["mark"]]) for each in found if each)

    return parse


_jest = _by_line(rf"MARK\s(NAME .+?){_TIME}", "✓", "✕", "○")
_jest_json = _by_line(r"\[MARK\]\s(NAME .+)", "PASSED", "FAILED")
_redis = _by_line(rf"\[MARK\]:\s(NAME .+?){_TIME}", "ok", "err", "skip|ignore")


def jest(log: str) -> Statuses:
    return ((name.strip(), status) for name, status in _jest(log))


def immutable_js(log: str) -> Statuses:
    """swebench chooses one of these two by the task's id. A log is only ever in one of the forms."""
    yield from jest(log)
    yield from _jest_json(log)


def redis(log: str) -> Statuses:
    for name, status in _redis(log):
        yield (re.sub(r"(?<!\s)\s+in\s+\S+$", "", name) if status == "FAILED" else name), status


def minitest(log: str) -> Statuses:
    """`name. ... = ... mark`, each part as long as it can be."""
    for line in map(str.strip, _lines(log)):
        mark = max(map(line.rfind, ".FE"))
        if name := line[: max(mark, 0)].rpartition("=")[0].rpartition(". ")[0]:
            yield name, "PASSED" if line[mark] == "." else "FAILED"


def maven(log: str) -> Statuses:
    """One build for each test: the nth result is that of the nth command."""
    names: list[str] = []
    results: list[str] = []
    early: list[str] = []
    for line in map(str.strip, _lines(log)):
        if command := re.match(r".*-Dtest=(\S+)", line):
            names.append(command[1])
        if line.endswith(("BUILD SUCCESS", "BUILD FAILURE")):
            status = "PASSED" if line.endswith("SUCCESS") else "FAILED"
            if len(results) < len(names):
                results.append(status)
            else:
                early.append(status)
    return zip(names, results + early, strict=False)


def gradle_custom(log: str) -> Statuses:
    waiting = None
    for line in map(str.strip, _lines(log)):
        if whole := re.fullmatch(r"([^>].+)\s(PASSED|FAILED)", line):
            yield whole[1], whole[2]
            waiting = None
        elif re.fullmatch(r"[^>]\S*\s+>\s+\S+", line):
            waiting = line
        elif waiting and line in ("PASSED", "FAILED"):
            yield waiting, line
            waiting = None


def phpunit(log: str) -> Statuses:
    suite = None
    marks = {"✔": "PASSED", "✘": "FAILED", "↩": "SKIPPED"}
    for line in _lines(log):
        if heading := re.fullmatch(r"(\w.+) \(.+\)", line):
            suite = heading[1]
        elif status := marks.get(line.lstrip()[:1]):
            yield f"{suite} > {line.lstrip()[1:].lstrip()}", status


def karma(log: str) -> Statuses:
    """A heading less deep than the last closes one suite, however much less deep it is, and opens none."""
    suites: list[str] = []
    depth, started = -1, False
    for line in _lines(log):
        if line.startswith("SUMMARY:"):
            return
        if "Starting browser" in line:
            started = True
        elif started and (parts := re.fullmatch(r"(\s*)([✔✖]?)\s(.*)", line)):
            indent, mark, name = parts.groups()
            if mark:
                yield " > ".join([*suites, name]), "PASSED" if mark == "✔" else "FAILED"
            elif indent:
                if len(indent) > depth:
                    suites.append(name)
                elif len(indent) < depth:
                    if not suites:
                        raise ParserCrash(line[:80])
                    suites.pop()
                depth = len(indent)


def doctest(log: str) -> Statuses:
    """The XML report of C++'s doctest. Only subcases count."""
    _, start, rest = log.partition("<doctest")
    if not start:
        return
    try:
        report = ElementTree.fromstring("".join([start, *rest.partition("</doctest>")[:2]]))
    except ElementTree.ParseError:
        raise ParserCrash(start) from None
    for case in report.iter("TestCase"):
        for subcase in case.iter("SubCase"):
            held = all(check.get("success") == "true" for check in subcase.iter("Expression"))
            yield f"{case.get('name')} > {subcase.get('name')}", "PASSED" if held else "FAILED"


PARSERS: dict[str, Callable[[str], Statuses]] = {
    "ant": _by_line(r"\[junit\]\s+\[MARK\]\s+(NAME .*)", "PASS", "FAIL|ERR"),
    "cargo": _by_line(r"test\s+(NAME \S+)\s+\.\.\.\s+MARK", "ok", "FAILED"),
    "cucumber": _by_line(r"(NAME .*) \.+MARK.*", ".", "F"),
    "googletest": _by_line(r"(?=.*\)$).*\[\s*MARK\s*\]\s(NAME .*)\s\(.*", "OK", "FAILED"),
    "gotest": _by_line(r"--- MARK: (NAME .+) \(.+\)", "PASS", "FAIL", "SKIP"),
    "jest_json": _jest_json,
    "jq": _by_line(r"MARK:\s(NAME .+)", "PASS", "FAIL"),
    "micropython_test": _by_line(r"MARK\s+(NAME .+)", "pass", "FAIL", "skip"),
    "rspec_transformed_json": _by_line(r"(NAME .+) - MARK.*", "passed", "failed"),
    "ruby_unit": _by_line(r"(?:test: )?(NAME .+):\s+MARK(?:(?<=\.)|\b).*", ".", "E|F", "O"),
    "tap": _by_line(r"MARK \d+ (NAME .+)", "ok", "not ok"),
    "vitest": _by_line(
        r"MARK\s(NAME .+?)(?:\s(?:\d+\s*m?s?|\[skipped\]))?", "✓", "\N{MULTIPLICATION SIGN}", "↓"
    ),
    **{
        parser.__name__: parser
        for parser in (doctest, gradle_custom, immutable_js, jest, karma, maven, minitest, phpunit, redis)
    },
}
