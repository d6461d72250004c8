"""pytest, and the ways in which published lists spell its node ids."""

import re
from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from swe_eval.data.tasks import Task
from swe_eval.protocols import TestCommand, TestResult, TestSettings
from swe_eval.runners import python
from swe_eval.trees import Tree, text_of

_TEST_FILE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test|tests)\.py")
_SETTINGS_FILES = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
_NODE_ID = re.compile(r"[^:\s]+\.(py|rst|txt|md|ya?ml|test|ipynb)::")
_PROGRESS = re.compile(r"\[\s*\d+%\]|\[")
ENUM_VALUES = {"MouseButton.LEFT": "1", "MouseButton.RIGHT": "3"}


class PytestRunner:
    def claim(self, task: Task, tree: Tree) -> int:
        if re.search(r"\b(py\.?test|tox)\b", task.script_command):
            return 90
        if any(map(_NODE_ID.match, task.listed)):
            return 70
        if task.listed:
            return 0
        configured = any("python_files" in text_of(tree, path) for path in _SETTINGS_FILES)
        # It also runs suites that were written for unittest.
        return 20 if configured or any(map(_TEST_FILE.fullmatch, tree.paths)) else 0

    def command(self, task: Task, tree: Tree, changed: Sequence[str], settings: TestSettings) -> TestCommand:
        named = dict.fromkeys(name.partition("::")[0] for name in task.listed)
        own = [path for path in changed if path in named or _TEST_FILE.fullmatch(path)]
        tests = [path for path in dict.fromkeys([*own, *named]) if path in tree.paths]
        arguments = [
            "-rA",
            *settings.arguments,
            *(f"./{path}" if path[0] in "-@" else path for path in tests),
        ]
        plan: dict[str, JsonValue] = {"probe": "for_pytest", "arguments": [*arguments]}
        return python.probed_command("pytest", ["pytest", *arguments], plan, tests)

    def probe_files(self) -> Mapping[str, bytes]:
        return python.probe_files("for_pytest")

    def spellings(self, result: TestResult) -> Sequence[str]:
        name = result.id
        if "[" not in name and " " not in name:
            return ()
        numbered = name
        for constant, value in ENUM_VALUES.items():
            numbered = numbered.replace(constant, value)
        # Log parsers split a line into words, and most keep only the first.
        words = name.split()
        return [words[0], " ".join(words), numbered.split()[0], last_part_of_path(words[0])]

    def loosen(self, name: str) -> str:
        test, bracket, parameters = name.replace("::()::", "::").partition("[")
        parameters = parameters.replace("\0", "\\x00")
        # pytest 8 numbers equal ids 1_0 and 1_1, where earlier versions have 10 and 11.
        parameters = re.sub(r"(?<=\d)_(?=\d+(\]|-))", "", parameters)
        return test + bracket + re.sub(r"(?<![\w/.:])(/[\w.@+-]+)+/", "/", parameters)

    def is_artefact(self, listed: str, tree: Tree, log: str) -> bool:
        if _PROGRESS.fullmatch(listed):
            return True
        # A test that runs pytest prints that session's results too, for files that it made up.
        printed = re.search(
            rf"\b(PASSED|XFAIL) {re.escape(listed)}|{re.escape(listed)} (PASSED|XFAIL)\b", log
        )
        return listed.partition("::")[0] not in tree.paths and printed is not None


def last_part_of_path(name: str) -> str:
    """One parser shortens a parameter that is an absolute path to `/<its last part>`."""
    test, _, parameter = name.partition("[")
    if "]" not in parameter:
        return name
    parameter = parameter.rpartition("]")[0]
    if parameter.startswith("/") and not parameter.startswith("//") and "*" not in parameter:
        parameter = "/" + parameter.rpartition("/")[2]
    return f"{test}[{parameter}]"
