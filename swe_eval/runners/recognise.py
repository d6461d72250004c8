"""Choosing a task's test runner from its tree, its test ids and its own script."""

from swe_eval import plugins
from swe_eval.data.tasks import Task
from swe_eval.errors import Ungradable
from swe_eval.protocols import TestRunner
from swe_eval.trees import Tree


def runner_named(name: str) -> TestRunner:
    runner: TestRunner = plugins.load("runners", name)()
    return runner


def recognise(task: Task, tree: Tree) -> str:
    """The name of the runner with the strongest claim."""
    claim, name = max((runner_named(name).claim(task, tree), name) for name in plugins.offered("runners"))
    if not claim:
        raise Ungradable(
            f"none of the test runners ({', '.join(plugins.offered('runners'))}) recognises the project; "
            "name one in a spec, given by --envs"
        )
    return name
