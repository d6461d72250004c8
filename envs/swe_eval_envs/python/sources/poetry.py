"""Tables of packages, as Poetry and Pipenv write them, turned into ordinary requirements."""

import re
from typing import Any

from swe_eval_envs.python.requirements import parse
from swe_eval_envs.python.sources.documents import items, strings, table

_NOT_FROM_THE_INDEX = {"git", "path", "url", "file"}


def poetry_requirements(packages: dict[str, Any]) -> list[str]:
    """A package may have a list of constraints, each for some Pythons."""
    return [
        _requirement(name, table(each) or {"version": each})
        for name, wanted in packages.items()
        for each in items(wanted) or [wanted]
        if name != "python" and not table(each).keys() & _NOT_FROM_THE_INDEX
    ]


def specifiers(constraint: str) -> list[str]:
    """Poetry's constraint in standard terms. Of alternatives, which those cannot express, the last is taken."""
    found = []
    for operator, version in re.findall(r"([~^<>=!]*)\s*(\d[\w.*+!]*)", constraint.rpartition("|")[2]):
        numbers = re.findall(r"\d+", version)[:3]
        if operator == "^":
            fixed = next((place for place, number in enumerate(numbers) if int(number)), len(numbers) - 1) + 1
            found += [f">={version}", f"=={'.'.join(numbers[:fixed])}.*"]
        elif operator == "~":
            found += [f">={version}", f"=={'.'.join(numbers[:2])}.*"]
        else:
            found.append(("==" if operator in ("", "=") else operator) + version)
    return found


def _requirement(name: str, wanted: dict[str, Any]) -> str:
    extras = f"[{','.join(strings(wanted.get('extras')))}]" if wanted.get("extras") else ""
    markers = [f"({wanted['markers']})"] if wanted.get("markers") else []
    markers += [f"sys_platform == '{wanted['platform']}'"] if wanted.get("platform") else []
    markers += [f"sys_platform {wanted['sys_platform']}"] if wanted.get("sys_platform") else []
    markers += [
        re.sub(r"([~<>=!]+)(.*)", r"python_version \1 '\2'", each)
        for each in specifiers(str(wanted.get("python", "")))
    ]
    text = name + extras + ",".join(specifiers(str(wanted.get("version", ""))))
    text += f"; {' and '.join(markers)}" if markers else ""
    return text if parse(text) else name
