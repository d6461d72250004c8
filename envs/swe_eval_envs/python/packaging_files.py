"""How a project is built: with which tools, in which way, and under which version number."""

import re
from datetime import date

from swe_eval.trees import Tree, text_of
from swe_eval_envs.project import Project
from swe_eval_envs.python.declared import Metadata
from swe_eval_envs.python.requirements import name_of
from swe_eval_envs.python.sources import ini_of, strings, table, toml_of

_READS_GIT = re.compile(r"scm|vcs|pbr|dynamic-versioning|pdm")
_FIRST_USABLE_SETUPTOOLS = date(2020, 1, 31)
"""Late enough to install any project in place, and early enough to build the source archives before it."""
_FIRST_EDITABLE_BACKENDS = date(2022, 12, 31)
_NEEDED_FOR_EDITABLE = {"hatchling": "editables", "pdm-backend": "editables", "pdm-pep517": "editables"}


def is_package(tree: Tree) -> bool:
    pyproject = toml_of(tree, "pyproject.toml")
    in_pyproject = "project" in pyproject or "build-system" in pyproject
    return (
        "setup.py" in tree.paths or in_pyproject or ini_of(text_of(tree, "setup.cfg")).has_section("metadata")
    )


def uses_setuptools(tree: Tree) -> bool:
    backend = table(toml_of(tree, "pyproject.toml"), "build-system").get("build-backend", "setuptools")
    return str(backend).startswith("setuptools")


def static_metadata(tree: Tree) -> Metadata | None:
    """What pyproject.toml declares, unless it leaves the requirements to a build."""
    project = table(toml_of(tree, "pyproject.toml"), "project")
    if "name" not in project or "dependencies" in strings(project.get("dynamic")):
        return None
    extras = {name: strings(texts) for name, texts in table(project, "optional-dependencies").items()}
    return Metadata(name=str(project["name"]), requires=strings(project.get("dependencies")), extras=extras)


def tools_date(tree: Tree, day: date) -> date:
    """The day whose build tools are used: the project's own, unless those cannot install it in place."""
    return max(day, _FIRST_USABLE_SETUPTOOLS if uses_setuptools(tree) else _FIRST_EDITABLE_BACKENDS)


def build_tools(tree: Tree) -> list[str]:
    tools = strings(table(toml_of(tree, "pyproject.toml"), "build-system").get("requires"))
    tools += ini_of(text_of(tree, "setup.cfg")).get("options", "setup_requires", fallback="").splitlines()
    for listed in re.findall(r"setup_requires\s*=\s*\[([^\]]*)\]", text_of(tree, "setup.py")):
        tools += [text for _, text in re.findall(r"""(["'])(.+?)\1""", re.sub("#.*", "", listed))]
    tools += [extra for name in map(name_of, tools) if (extra := _NEEDED_FOR_EDITABLE.get(name))]
    return tools + ["setuptools", "wheel"] * uses_setuptools(tree)


def version_from_git(project: Project, tools: list[str]) -> str | None:
    """The version that a tool would read from git, which the sandbox does not have; None if none reads it."""
    if not any(_READS_GIT.search(name_of(tool)) for tool in tools):
        return None
    found = re.search(
        r"(\d+(?:\.\d+)+)(.*)-(\d+)-g[0-9a-f]+$", project.clone.describe(project.checkout.commit) or ""
    )
    if not found:
        stated = project.task.version or ""
        return stated if re.fullmatch(r"\d+(\.\d+)*", stated) else "0.0.0"
    numbers, suffix, distance = found.groups()
    if distance == "0":
        return numbers
    *first, last = numbers.split(".")
    # A tag such as 2.0rc1 or 2.0.dev names the release to come. Any other names the last one.
    return f"{'.'.join([*first, str(int(last) + (not suffix))])}.dev{distance}"
