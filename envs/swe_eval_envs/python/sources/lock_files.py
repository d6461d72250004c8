"""The project's own lock files. Their versions are preferred, and bind nothing."""

import json
from contextlib import suppress

from swe_eval.trees import Tree, text_of
from swe_eval_envs.python.requirements import parse
from swe_eval_envs.python.sources.documents import items, table, toml_of

_IN_TOML = {"uv.lock": "package", "poetry.lock": "package", "pdm.lock": "package", "pylock.toml": "packages"}


def locked_versions(tree: Tree) -> list[str]:
    packages = [table(each) for path, key in _IN_TOML.items() for each in items(toml_of(tree, path).get(key))]
    pins = [f"{each.get('name')}=={each['version']}" for each in packages if "version" in each]
    with suppress(ValueError, RecursionError):
        pipenv = json.loads(text_of(tree, "Pipfile.lock"))
        for name, facts in (table(pipenv, "default") | table(pipenv, "develop")).items():
            pins.append(f"{name}{table(facts).get('version', '')}")
    return [pin for pin in pins if "==" in pin and parse(pin)]
