"""The standard library's runner, and the names that its verbose output gives a test."""

import re
from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from swe_eval.data.tasks import Task
from swe_eval.protocols import TestCommand, TestResult, TestSettings
from swe_eval.runners import python
from swe_eval.trees import Tree

_PRINTED_ID = re.compile(r"(\w+) \(([\w.]+)\)")
_DOTTED_ID = re.compile(r"\w+(\.\w+){2,}")
_TEST_FILE = re.compile(r"(.*/)?test[^/]*\.py")


class UnittestRunner:
    def claim(self, task: Task, tree: Tree) -> int:
        if re.search(r"-m unittest\b", task.script_command):
            return 90
        return 50 if any(map(dotted, task.listed)) else 0

    def command(self, task: Task, tree: Tree, changed: Sequence[str], settings: TestSettings) -> TestCommand:
        tests = choose_files(task, tree, changed, "")
        arguments = ["-v", *settings.arguments, *(label(path, "") for path in tests)]
        plan: dict[str, JsonValue] = {"probe": "for_unittest", "script": None, "arguments": [*arguments]}
        return python.probed_command("unittest", ["python", "-m", "unittest", *arguments], plan, tests)

    def probe_files(self) -> Mapping[str, bytes]:
        return python.probe_files("for_unittest")

    def spellings(self, result: TestResult) -> Sequence[str]:
        owner, _, method = result.id.rpartition(".")
        # Python 3.11 added the method's name inside the brackets.
        return [f"{method} ({owner})", f"{method} ({result.id})", *filter(None, [result.title])]

    def loosen(self, name: str) -> str:
        # A test that prints no status fuses with the next line of the log, whose status the id then gets.
        return name.rpartition(" ... ")[2].strip()

    def is_artefact(self, listed: str, tree: Tree, log: str) -> bool:
        last = self.loosen(listed)
        return not dotted(last) and (last != listed or last in log)


def dotted(listed: str) -> str | None:
    """The dotted path in a listed id; None for a docstring's first line."""
    if printed := _PRINTED_ID.fullmatch(listed):
        return printed[2]
    return listed if _DOTTED_ID.fullmatch(listed) else None


def label(path: str, root: str) -> str:
    return path.removeprefix(root).removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def choose_files(task: Task, tree: Tree, changed: Sequence[str], root: str) -> list[str]:
    """The changed test modules under `root`, and those that hold the listed tests."""

    def is_test_file(path: str) -> bool:
        return path.startswith(root) and bool(_TEST_FILE.fullmatch(path))

    named = dict.fromkeys(_module_file(name, tree, root) for name in set(map(dotted, task.listed)) if name)
    own = [path for path in changed if path in tree.paths and (path in named or is_test_file(path))]
    chosen = list(dict.fromkeys([*own, *sorted(filter(None, named))]))
    if own:
        return chosen
    return python.with_files_that_hold(
        [name for name in task.listed if not dotted(name)], chosen, tree, is_test_file
    )


def _module_file(name: str, tree: Tree, root: str) -> str | None:
    while name:
        for path in (f"{root}{name.replace('.', '/')}{ending}" for ending in (".py", "/__init__.py")):
            if path in tree.paths:
                return path
        name = name.rpartition(".")[0]
    return None
