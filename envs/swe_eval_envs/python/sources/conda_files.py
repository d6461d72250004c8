"""Conda's environment files. Their names are conda-forge's, and may mean other packages on PyPI."""

import re
from collections.abc import Iterator

from swe_eval.trees import Tree
from swe_eval_envs.python.sources.documents import items, strings, table, yaml_of
from swe_eval_envs.python.sources.needs import Need, from_lines

_FILE = re.compile(
    r"([^/]+/){0,2}([^/]*(environment|requirements)[^/]*|(requirements|envs|deps)/[^/]+)\.ya?ml"
)


def needs(tree: Tree) -> Iterator[Need]:
    for path in sorted(filter(_FILE.fullmatch, tree.paths)):
        for each in items(yaml_of(tree, path).get("dependencies")):
            yield from from_lines(strings(table(each).get("pip")), "other", path)
            if isinstance(each, str):
                yield from conda_need(each, path)


def conda_need(spec: str, source: str) -> Iterator[Need]:
    if name := re.match(r"\w[\w.-]*", spec.rpartition("::")[2]):
        yield Need(name[0], "conda", source)
