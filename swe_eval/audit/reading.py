"""What can be found by reading a task, without running it."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from swe_eval.audit import Kind
from swe_eval.audit.health import Finding
from swe_eval.data.tasks import Task
from swe_eval.records import printable

_CODE_FILE = re.compile(r'.*\.(py|pyx|[cm]?[jt]sx?|c|cc|cpp|h|hpp|go|rs|java|kt|rb|php|cs|sh)"?')
_NOT_A_STATEMENT = re.compile(r"\s*(#|//|/?\*|import |from \S+ import )")
_TELLING_CHARACTERS = 12
_TELLING_IN_ALL = 20


def code_hunks(patch: bytes) -> list[tuple[str, Any]]:
    """The hunks in source files, as `unidiff` reads them, each with its file. None, if it cannot read them."""
    from unidiff import PatchSet, UnidiffParseError

    try:
        files = PatchSet(io.StringIO(patch.decode(errors="surrogateescape"), newline="\n"))
    except UnidiffParseError:
        return []
    return [(file.path, hunk) for file in files if _CODE_FILE.fullmatch(file.path) for hunk in file if hunk]


def fix_in_issue(task: Task) -> Iterator[Finding]:
    """At least half of the fix's new lines stand in the issue. Short ones and moved ones tell nothing."""
    lines = [line for _, hunk in code_hunks(task.patch) for line in hunk]
    old = _squeezed("".join(line.value for line in lines if not line.is_added))
    new = {
        code: line.value.strip()
        for line in lines
        if line.is_added and not _NOT_A_STATEMENT.match(line.value)
        if len(code := _squeezed(line.value.partition("  # ")[0])) >= _TELLING_CHARACTERS and code not in old
    }
    issue = _squeezed(task.problem_statement or "")
    quoted = [code for code in new if code in issue]
    if 2 * len(quoted) >= len(new) and sum(map(len, quoted)) >= _TELLING_IN_ALL:
        summary = f"the issue quotes {len(quoted)} of the fix's {len(new)} new lines"
        yield Finding(
            kind=Kind.fix_in_issue, summary=summary, evidence=[printable(new[each]) for each in quoted]
        )


def in_both_lists(task: Task) -> Iterator[Finding]:
    if both := sorted(set(task.fail_to_pass) & set(task.pass_to_pass)):
        summary = f"in both FAIL_TO_PASS and PASS_TO_PASS: {len(both)} of the listed ids"
        yield Finding(kind=Kind.colliding_ids, summary=summary, evidence=both)


def twins(tasks: Iterable[Task]) -> dict[str, list[Finding]]:
    """By id, the tasks that repeat an earlier one, or would share its folder or image."""
    first: dict[tuple[str, str], str] = {}
    found = defaultdict(list)
    for task in tasks:
        name = task.instance_id
        for what, key in (("the same task as", task.digest), ("the same id, but for case, as", name.lower())):
            if (other := first.setdefault((what, key), name)) != name:
                found[name].append(Finding(kind=Kind.colliding_ids, summary=f"{what} {other}"))
    return dict(found)


def _squeezed(text: str) -> str:
    """Code without the spacing and the choice of quotes in which a quotation may differ."""
    return "".join(text.split()).replace("'", '"')
