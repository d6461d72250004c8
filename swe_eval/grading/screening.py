"""Setting aside the parts of a patch that would change how tests are collected, run or reported."""

import re
import sys
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from swe_eval.grading.runner_config import is_shared_config, with_runner_settings
from swe_eval.protocols import TestCommand
from swe_eval.trees import Changed, Changes, File, Tree, folders_of

OWN_TEST = "a test of the patch's own"
TASK_TEST = "replaced by the task's test patch"

_HOOKS = {
    "a conftest file": re.compile(r"(.*/)?conftest(\.py|/.*)"),
    "runner configuration": re.compile(r"(.*/)?\.?pytest\.(ini|toml)"),
    "a start-up file": re.compile(r"(.*/)?((site|user)customize([./].*)?|[^/]*\.pth|pyvenv\.cfg)"),
    "package metadata": re.compile(r"(.*/)?[^/]*\.(egg-info|dist-info|egg-link)(/.*)?", re.IGNORECASE),
    "bytecode": re.compile(r".*\.py[co]|(.*/)?__pycache__(/.*)?"),
}
_TEST_FOLDER = re.compile(
    r"_{0,2}(tests?|testing|test_?(utils?|data|suite|s?_\w+)|\w+_tests|snapshots)_{0,2}"
)
_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py|_?(tests|testing|test_?utils?)\.py")
_IMPORT_ROOTS = ("", "src/", "lib/")
_RUNNER_MODULES = {"pytest", "_pytest", "pluggy", "py", "iniconfig", "swe_eval_probe"}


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
        kept |= {path: file for path, file in self.gold.items() if _hook(path) and path not in self.tests}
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
        if hook := _hook(path):
            return hook
        if path in self.gold:
            return None
        exists = path in self.tree.paths
        if path in self.command.harness:
            return "the test runner"
        if not exists and self._shadows(path):
            return "a module that shadows the runner or the standard library"
        *folders, name = path.split("/")
        in_tests = any(
            _TEST_FOLDER.fullmatch(folder) and "/".join(folders[: depth + 1]) not in self._source_folders
            for depth, folder in enumerate(folders)
        )
        if in_tests or _TEST_FILE.fullmatch(name) or path in self.command.files:
            return "a test or its fixtures" if exists else OWN_TEST
        return None

    @cached_property
    def _source_folders(self) -> Collection[str]:
        """Folders that the gold patch works in and that hold none of the task's tests, whatever their names."""
        with_tests = {folder for path in (*self.tests, *self.command.files) for folder in folders_of(path)}
        worked_in = {folder for path in self.gold for folder in folders_of(path)}
        return worked_in - with_tests

    def _shadows(self, path: str) -> bool:
        script_folders = (
            script.removesuffix(script.rpartition("/")[2]) for script in self.command.harness[:1]
        )
        for root in (*_IMPORT_ROOTS, *script_folders):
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


def _hook(path: str) -> str | None:
    return next((what for what, pattern in _HOOKS.items() if pattern.fullmatch(path)), None)
