"""A repository's files as data. One that is absent or malformed says nothing, since none is ours to refuse."""

import configparser
import tomllib
from contextlib import suppress
from functools import lru_cache
from typing import Any

from swe_eval.trees import Tree, text_of


def table(document: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def strings(value: object) -> list[str]:
    return [each for each in items(value) if isinstance(each, str)]


def toml_of(tree: Tree, path: str) -> dict[str, Any]:
    """The result is shared, and must not be changed."""
    return _parsed_toml(text_of(tree, path))


@lru_cache(maxsize=16)
def _parsed_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}


def ini_of(text: str) -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error):
        parser.read_string(text)
    return parser


def yaml_of(tree: Tree, path: str) -> dict[str, Any]:
    """Every value stays text, so that 3.10 is not 3.1."""
    import yaml

    try:
        return table(yaml.load(text_of(tree, path), yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        return {}
