"""Requirements as projects write them, and as a resolver wants them."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from swe_eval.trees import Tree


def name_of(requirement: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", requirement.strip(), maxsplit=1)[0])


def parse(text: str) -> Requirement | None:
    """A requirement from an index; None for a path, a URL, an option or anything else."""
    text = re.sub(r"(^|\s)(#|--hash).*", "", text).strip(" \t\\")
    try:
        # Old tools took `>=1.0.*`, and meant `>=1.0`.
        requirement = Requirement(re.sub(r"([<>]=?\s*[\d.]*\d)\.\*", r"\1", text))
    except InvalidRequirement:
        return None
    return (
        None if requirement.url or requirement.name.endswith((".txt", ".whl", ".gz", ".zip")) else requirement
    )


def applicable(texts: Iterable[str], python: str, machine: str, extra: str = "") -> list[str]:
    """The requirements whose markers hold on Linux with that Python, without their markers."""
    facts = {
        "python_version": python,
        "python_full_version": f"{python}.99",
        "implementation_version": f"{python}.99",
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "os_name": "posix",
        "sys_platform": "linux",
        "platform_system": "Linux",
        "platform_machine": machine,
        "extra": extra,
    }
    found = []
    for requirement in filter(None, map(parse, texts)):
        marker, requirement.marker = requirement.marker, None
        try:
            if marker is None or marker.evaluate(facts):
                found.append(str(requirement))
        except (UndefinedComparison, UndefinedEnvironmentName, KeyError):
            continue
    return list(dict.fromkeys(found))


def lines_of(tree: Tree, path: str, seen: set[str] | None = None) -> Iterator[str]:
    """The lines of a requirements file, and of the files that it includes."""
    seen = set() if seen is None else seen
    path = posixpath.normpath(path)
    if path not in seen and len(seen) < 100:
        seen.add(path)
        content = file.content if (file := tree.get(path)) else b""
        # `pip freeze > requirements.txt` writes UTF-16 in PowerShell, and pip reads that.
        for line in content.decode(json.detect_encoding(content), errors="replace").splitlines():
            if included := re.match(r"\s*(?:-r|--requirement)[\s=]*(\S+)", line):
                yield from lines_of(tree, posixpath.join(posixpath.dirname(path), included[1]), seen)
            else:
                yield line
