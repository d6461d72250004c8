"""pyproject.toml: dependency groups, and the tables of uv, PDM, Poetry and Hatch.

The project's own requirements and extras are not read here, as its build tells them exactly.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from swe_eval.trees import Tree
from swe_eval_envs.python.requirements import name_of
from swe_eval_envs.python.sources.documents import items, strings, table, toml_of
from swe_eval_envs.python.sources.needs import Need, extras, from_lines, role_of
from swe_eval_envs.python.sources.poetry import poetry_requirements

FILE = "pyproject.toml"


def needs(tree: Tree) -> Iterator[Need]:
    for name in _groups(tree):
        yield from from_lines(group(tree, name), role_of(name), f"the group '{name}' in {FILE}")
    for path, keys in ((FILE, ("tool", "hatch", "envs")), ("hatch.toml", ("envs",))):
        environments = table(toml_of(tree, path), *keys)
        for name in environments:
            role = role_of(name.removeprefix("hatch-"), unnamed="dev")
            lines = _hatch(tree, environments, name)
            yield from from_lines(lines, role, f"Hatch's environment '{name}' in {path}")


def group(tree: Tree, name: str) -> list[str]:
    """The requirements of a group, whichever tool's it is, with those of the groups that it includes."""
    groups, lines, waiting = _groups(tree), [], [name_of(name)]
    for each in waiting:
        for member in groups.get(each, ()):
            if isinstance(member, str):
                lines.append(member)
            elif (included := name_of(str(table(member).get("include-group")))) not in waiting:
                waiting.append(included)
    elsewhere = set(map(name_of, table(toml_of(tree, FILE), "tool", "uv", "sources")))
    own = name_of(str(table(toml_of(tree, FILE), "project").get("name")))
    # uv takes these from a path or from git, and the index may have another package of the same name.
    return [line for line in lines if name_of(line) not in elsewhere - {own}]


def _groups(tree: Tree) -> dict[str, list[Any]]:
    document = toml_of(tree, FILE)
    poetry = table(document, "tool", "poetry")
    declared = [
        *table(document, "dependency-groups").items(),
        *table(document, "tool", "pdm", "dev-dependencies").items(),
        *(("dev", table(document, "tool", tool).get("dev-dependencies")) for tool in ("uv", "rye")),
        ("dev", poetry_requirements(table(poetry, "dev-dependencies"))),
    ]
    for name in table(poetry, "group"):
        included = [
            {"include-group": each} for each in strings(table(poetry, "group", name).get("include-groups"))
        ]
        declared += [(name, [*poetry_requirements(table(poetry, "group", name, "dependencies")), *included])]
    groups: dict[str, list[Any]] = defaultdict(list)
    for name, members in declared:
        groups[name_of(name)] += items(members)
    return groups


def _hatch(tree: Tree, environments: dict[str, Any], name: str) -> list[str]:
    """Each option comes from the nearest template that sets it."""
    options: dict[str, Any] = {}
    seen = set()
    while name not in seen:
        seen.add(name)
        own = table(environments, name)
        options = own | options
        detached = own.get("detached") or name.startswith("hatch-")
        name = name if detached else str(own.get("template", "default"))
    return [
        *strings(options.get("dependencies")),
        *strings(options.get("extra-dependencies")),
        *extras(strings(options.get("features"))),
        *(line for each in strings(options.get("dependency-groups")) for line in group(tree, each)),
    ]
