"""Django's runner, behind a project's `runtests.py` or `manage.py`."""

import re
from collections.abc import Sequence

from pydantic import JsonValue

from swe_eval.data.tasks import Task
from swe_eval.errors import Ungradable
from swe_eval.protocols import TestCommand, TestSettings
from swe_eval.runners import python
from swe_eval.runners.unittest import UnittestRunner, choose_files, label
from swe_eval.trees import Tree, text_of

_SCRIPTS = ("tests/runtests.py", "runtests.py", "manage.py")


class DjangoRunner(UnittestRunner):
    def claim(self, task: Task, tree: Tree) -> int:
        if not (script := _script(tree)):
            return 0
        if script in task.script_command:
            return 95
        if task.listed:
            return 0 if any("::" in name.partition(" ")[0] for name in task.listed) else 60
        configured_for_pytest = any(
            "pytest" in text_of(tree, name) for name in ("tox.ini", "setup.cfg", "pyproject.toml")
        )
        return 10 if configured_for_pytest or "pytest.ini" in tree.paths else 30

    def command(self, task: Task, tree: Tree, changed: Sequence[str], settings: TestSettings) -> TestCommand:
        if not (script := _script(tree)):
            raise Ungradable(f"the tree has none of {', '.join(_SCRIPTS)} to run Django's tests with")
        root = script.removesuffix(script.rpartition("/")[2])
        source = text_of(tree, script)
        if script == "manage.py":
            options = ["test", "--verbosity", "2"]
        else:
            wanted = {"--verbosity": "2", "--parallel": "1"}
            options = [
                word for option, value in wanted.items() if option in source for word in (option, value)
            ]
        tests = choose_files(task, tree, changed, root)
        arguments = [*options, *settings.arguments, *(label(path, root) for path in tests)]
        plan: dict[str, JsonValue] = {"probe": "for_unittest", "script": script, "arguments": [*arguments]}
        return python.probed_command("django", ["python", script, *arguments], plan, tests, [script])


def _script(tree: Tree) -> str | None:
    return next(
        (path for path in _SCRIPTS if re.search(r"(from|import) django\b", text_of(tree, path))), None
    )
