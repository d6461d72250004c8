"""tox, in tox.ini, setup.cfg, tox.toml or pyproject.toml."""

import re
from collections.abc import Iterator
from configparser import RawConfigParser
from typing import Any

from swe_eval.trees import Tree, text_of
from swe_eval_envs.python.requirements import lines_of
from swe_eval_envs.python.sources import pyproject
from swe_eval_envs.python.sources.documents import ini_of, strings, table, toml_of
from swe_eval_envs.python.sources.needs import Need, Role, extras, from_lines, role_of

_KEYS = ("deps", "extras", "dependency_groups")
_MOST_REFERENCES = 50


def needs(tree: Tree) -> Iterator[Need]:
    in_pyproject = table(toml_of(tree, pyproject.FILE), "tool", "tox")
    texts = {path: text_of(tree, path) for path in ("tox.ini", "setup.cfg")}
    for source, text in (texts | {pyproject.FILE: str(in_pyproject.get("legacy_tox_ini", ""))}).items():
        yield from _in_ini(tree, ini_of(text), source)
    yield from _in_toml(tree, in_pyproject, pyproject.FILE)
    yield from _in_toml(tree, toml_of(tree, "tox.toml"), "tox.toml")


def _in_ini(tree: Tree, tox: RawConfigParser, source: str) -> Iterator[Need]:
    for section in tox.sections():
        is_for_tests = section == "testenv" or role_of(section.removeprefix("testenv:")) == "test"
        for key in _KEYS:
            for line in _lines(tox, section, key):
                condition = re.match(r"([\w{},!.\s-]+):\s", line)
                holds = not condition or _holds_for_tests(condition[1])
                role: Role = "test" if is_for_tests and holds else "other"
                yield from from_lines(
                    _meant(tree, key, line[condition.end() if condition else 0 :]), role, source
                )


def _lines(tox: RawConfigParser, section: str, key: str) -> list[str]:
    """A setting's lines, with those that it takes from other sections."""
    text = tox.get(section, key, fallback="")
    for _ in range(_MOST_REFERENCES):
        if not (reference := re.search(r"(?m)^\s*\{\[([^\]]+)\](\w+)\}", text)):
            break
        text = text.replace(reference[0], "\n" + tox.get(reference[1], reference[2], fallback=""), 1)
    return text.splitlines()


def _holds_for_tests(condition: str) -> bool:
    """Whether a line's condition holds in a plain test environment, whose only factor may be `test`."""
    return any(
        all(
            factor.startswith("!") != (role_of(factor) == "test") for factor in alternative.strip().split("-")
        )
        for alternative in re.sub(r"\{.*?\}", "x", condition).split(",")
    )


def _in_toml(tree: Tree, tox: dict[str, Any], source: str) -> Iterator[Need]:
    for name, settings in {**table(tox, "env"), "": table(tox, "env_run_base")}.items():
        role: Role = "test" if not name or role_of(name) == "test" else "other"
        for key in _KEYS:
            for value in strings(table(settings).get(key)):
                yield from from_lines(_meant(tree, key, value), role, source)


def _meant(tree: Tree, key: str, value: str) -> list[str]:
    if key != "deps":
        names = re.findall(r"[\w.-]+", re.sub(r"#.*|\{.*\}", "", value))
        return (
            extras(names)
            if key == "extras"
            else [line for name in names for line in pyproject.group(tree, name)]
        )
    value = re.sub(r"\{(toxinidir|tox_root)\}(/|\{/\})?", "", value).replace("{/}", "/").strip()
    included = re.match(r"(?:-r|--requirement)[\s=]*(\S+)", value)
    return list(lines_of(tree, included[1])) if included else [value]
