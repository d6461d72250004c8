"""Reading what a repository's files say that it needs, without running any of them."""

from swe_eval.trees import Tree
from swe_eval_envs.python.sources import ci, conda_files, nox, pyproject, requirement_files, tox
from swe_eval_envs.python.sources.ci import ci_files
from swe_eval_envs.python.sources.documents import ini_of, strings, table, toml_of
from swe_eval_envs.python.sources.lock_files import locked_versions
from swe_eval_envs.python.sources.needs import Need, role_of

__all__ = [
    "Need",
    "ci_files",
    "ini_of",
    "locked_versions",
    "needs_of",
    "role_of",
    "strings",
    "table",
    "toml_of",
]


def needs_of(tree: Tree, owner: str) -> list[Need]:
    readers = (pyproject, tox, nox, requirement_files, conda_files)
    return [*(need for reader in readers for need in reader.needs(tree)), *ci.needs(tree, owner)]
