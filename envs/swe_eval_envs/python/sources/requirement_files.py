"""Requirements files, and Pipfile."""

import re
from collections.abc import Iterator

from swe_eval.trees import Tree
from swe_eval_envs.python.requirements import lines_of
from swe_eval_envs.python.sources.documents import table, toml_of
from swe_eval_envs.python.sources.needs import Need, from_lines, role_of
from swe_eval_envs.python.sources.poetry import poetry_requirements

_FILE = re.compile(r"([^/]+/){0,2}([^/]*requirements[^/]*|requirements[^/]*/[^/]+)\.(txt|in|pip)")


def needs(tree: Tree) -> Iterator[Need]:
    for path in sorted(filter(_FILE.fullmatch, tree.paths)):
        yield from from_lines(lines_of(tree, path), role_of(path, unnamed="test"), path)
    for key in ("packages", "dev-packages"):
        yield from from_lines(poetry_requirements(table(toml_of(tree, "Pipfile"), key)), "dev", "Pipfile")
