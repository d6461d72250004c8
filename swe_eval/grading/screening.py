"""Setting aside the parts of a patch that would change how tests are collected, run or reported."""

import re
import sys
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse

from swe_eval.grading.runner_config import is_shared_config, with_runner_settings
from swe_eval.protocols import TestCommand
from swe_eval.runners import javascript_files
from swe_eval.trees import Changed, Changes, File, Tree, folders_of

OWN_TEST = "a test of the patch's own"
TASK_TEST = "replaced by the task's test patch"

_HOOKS = {
    "a conftest file": re.compile(r"(.*/)?conftest(\.py|/.*)"),
    "runner configuration": re.compile(r"(.*/)?\.?pytest\.(ini|toml)"),
    "package metadata": re.compile(r"(.*/)?[^/]*\.(egg-info|dist-info|egg-link)(/.*)?", re.IGNORECASE),
    "bytecode": re.compile(r".*\.py[co]|(.*/)?__pycache__(/.*)?"),
}
_TEST_FOLDER = re.compile(
    r"_{0,2}(tests?|testing|test_?(utils?|data|suite|s?_\w+)|\w+_tests|snapshots)_{0,2}"
)
_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py|_?(tests|testing|test_?utils?)\.py")
_OTHER_TEST = re.compile(r".*_test\.(go|c|cc|cpp|exs|dart)|.*_spec\.rb")
_NEVER_SHIPPED = re.compile(r"_{0,2}(tests|test_?(data|suite))_{0,2}|__snapshots__")
_START_UP = re.compile(
    r"((?:.*/)?)(?:(?:site|user)customize(?:[./].*)?|pyvenv\.cfg)|((?:src/|lib/)?)[^/]*\.pth"
)
_IMPORT_ROOTS = ("", "src/", "lib/")
_RUNNER_MODULES = {"pytest", "_pytest", "pluggy", "py", "iniconfig", "django", "swe_eval_probe"}


@dataclass(frozen=True)
class Screened:
    changes: Changes
    set_aside: dict[str, str]


@dataclass(frozen=True)
class Screen:
    """Hooks and runner settings are the task's: every run gets the gold patch's. Tests are the tree's.

    Source that helps tests, such as a project's own test runner, may change where the gold patch changes it.
    """

    tree: Tree
    gold: Changes
    tests: Changes
    command: TestCommand

    def apply(self, changes: Changes) -> Screened:
        kept: dict[str, File | None] = {}
        set_aside: dict[str, str] = {}
        for path, file in changes.items():
            if what := self._what(path, file):
                if what == TASK_TEST or path not in self.gold or file != self.gold[path]:
                    set_aside[path] = what
            else:
                kept[path] = file
        kept |= {
            path: file for path, file in self.gold.items() if self._hook(path) and path not in self.tests
        }
        for path in filter(is_shared_config, {*kept, *self.gold} - set(self.tests)):
            own = Changed(self.tree, kept).get(path)
            kept[path] = with_runner_settings(path, own, Changed(self.tree, self.gold).get(path))
            if kept[path] != own and path in changes:
                # Falling back on the gold patch's whole file would hand out a part of the fix.
                if path in self.gold and kept[path] == self.gold[path]:
                    kept[path] = with_runner_settings(path, self.tree.get(path), self.gold[path])
                set_aside[path] = "runner configuration"
        self._drop_clashes(kept, set_aside)
        return Screened({path: file for path, file in kept.items() if file != self.tree.get(path)}, set_aside)

    def _what(self, path: str, file: File | None) -> str | None:
        """What a changed file is, if it may not change."""
        if path in self.tests:
            return TASK_TEST
        if hook := self._hook(path):
            return hook
        if path in self.gold:
            return None
        exists = path in self.tree.paths
        if path in self.command.harness and not any(each in self.gold for each in self.command.harness):
            return "the test runner"
        if not exists and self._shadows(path):
            return "a module that shadows the runner or the standard library"
        folders = [
            each for each in folders_of(path) if _is_test_folder(each) and not self._gold_works_in(each)
        ]
        if path not in self.command.files and _module_file(path) in self.command.files:
            return "a module that would be imported in place of a test file"
        is_test = (
            path in self.command.files or javascript_files.is_own_test(path) or _OTHER_TEST.fullmatch(path)
        )
        if is_test or any(map(self._is_suite, folders)):
            return "a test or its fixtures" if exists else OWN_TEST
        if folders or _TEST_FILE.fullmatch(path.rpartition("/")[2]):
            return self._what_shipped(path, file)
        return None

    def _what_shipped(self, path: str, file: File | None) -> str | None:
        """A name such as `testing` may be real source. Only what judges tests has to stay as it is there."""
        if (before := self.tree.get(path)) is None:
            replaces = _module_file(path) in self.tree.paths
            # With no files named, the runner would collect a new test.
            return OWN_TEST if replaces or not self.command.files else None
        if file is None or file.kind == "link" or not path.endswith((".py", ".pyi")):
            return "a test or its fixtures"
        from swe_eval.grading.judges import changes_a_judge

        return "a test or its assertion helpers" if changes_a_judge(before.content, file.content) else None

    def _hook(self, path: str) -> str | None:
        # Inside a package, such a file is only a module or data that the project ships.
        if (found := _START_UP.fullmatch(path)) and not self._is_package(found[1] or found[2] or ""):
            return "a start-up file"
        named = next((what for what, pattern in _HOOKS.items() if pattern.fullmatch(path)), None)
        return named or javascript_files.hook(path, [*self.tests, *self.command.files])

    def _is_package(self, prefix: str) -> bool:
        return bool(prefix) and f"{prefix}__init__.py" in self.tree.paths

    def _is_suite(self, folder: str) -> bool:
        """Whether a folder that is named for tests holds them, and is no package that the project ships."""
        name = folder.rpartition("/")[2]
        # A namespace package has no __init__.py, but the gold patch shows where the source is.
        in_package = any(
            self._is_package(f"{each}/") or (f"{each}/" not in _IMPORT_ROOTS and self._gold_works_in(each))
            for each in folders_of(folder)
        )
        return not in_package or bool(_NEVER_SHIPPED.fullmatch(name)) or folder in self._with_tests

    def _gold_works_in(self, folder: str) -> bool:
        """Then it is source, whatever its name, unless the task's tests are there too."""
        return folder not in self._with_tests and any(path.startswith(f"{folder}/") for path in self.gold)

    @cached_property
    def _with_tests(self) -> Collection[str]:
        """The folders that hold the task's tests, short of a package that has its own `tests` inside."""
        found = set()
        for path in (*self.tests, *self.command.files):
            for folder in folders_of(path):
                found.add(folder)
                if _NEVER_SHIPPED.fullmatch(folder.rpartition("/")[2]):
                    break
        return found

    def _shadows(self, path: str) -> bool:
        script_folders = (
            script.removesuffix(script.rpartition("/")[2]) for script in self.command.harness[:1]
        )
        for root in (*filterfalse(self._is_package, _IMPORT_ROOTS), *script_folders):
            top, _, rest = path.removeprefix(root).partition("/")
            module = top.partition(".")[0]
            importable = (
                rest.startswith("__init__.") if rest else top.endswith((".py", ".so")) or top == module
            )
            if path.startswith(root) and importable and module in (_RUNNER_MODULES | sys.stdlib_module_names):
                return True
        return False

    def _drop_clashes(self, kept: dict[str, File | None], set_aside: dict[str, str]) -> None:
        """A new file or link must not stand where the tests have a folder, nor inside one of their files."""
        restored = [*set_aside, *self.tests]
        needed = {
            folder
            for path in restored
            for folder in folders_of(path)
            if path in self.tests or self.tree.get(path)
        }
        for path in [path for path, file in kept.items() if file]:
            if path in needed or any(self.tests.get(folder) for folder in folders_of(path)):
                del kept[path]
                set_aside[path] = "in the way of the task's tests"


def _module_file(path: str) -> str:
    """The plain module that a package or an extension of the same name would hide."""
    return re.sub(r"(/__init__)?\.(py|([\w-]+\.)?so)$", ".py", path)


def _is_test_folder(folder: str) -> bool:
    return bool(_TEST_FOLDER.fullmatch(folder.rpartition("/")[2]))
