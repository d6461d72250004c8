"""Which version of Node a project declares, and which existed when."""

import json
import re
from datetime import date, timedelta

from swe_eval.runners.javascript_files import MANIFEST, manifest_of, strings_in
from swe_eval.trees import Tree, text_of
from swe_eval_envs.python.sources import ci_files

OLDEST = 10
"""The first whose npm can resolve packages as of a day."""

_NAMES = "argon boron carbon dubnium erbium fermium gallium hydrogen iron jod krypton"
_CODE_NAMES = {name: 2 * number for number, name in enumerate(_NAMES.split(), 2)}
_PINS = {
    ".nvmrc": r"(?m)^\s*(?:v|lts/)?(\w+)",
    ".node-version": r"(?m)^\s*(?:v|lts/)?(\w+)",
    ".tool-versions": r"(?m)^node(?:js)?\s+(\d+)",
    "mise.toml": r"(?m)^node\s*=\s*.(\d+)",
}
_IN_CI = (
    r"(?i)\bnode(?:[_-]?(?:js|versions?))*[\"']?\s*:\s*"
    r"(\[[^\]]*\]|(?:-\s+[\"']?[\w.*/]+[\"']?\s*(?:#.*\s*)*)+|\S+)"
)
_COMPARATOR = re.compile(r"(>=|<=|[<>=^~]?)\s*v?(\d+)((?:\.[\dxX*]+)*)")
_FIRST_YEARLY = 27
_UNTIL_LONG_TERM = timedelta(183)


def released(major: int) -> date:
    return date(2000 + major if major >= _FIRST_YEARLY else 2013 + major // 2, 4, 25)


def allows(versions: str, major: int) -> bool:
    """Whether a range in npm's syntax admits the last release of a major version."""
    return any(
        all(_holds(major, *comparator) for comparator in _COMPARATOR.findall(alternative))
        for alternative in re.sub(r"(\S+) +- +(\S+)", r">=\1 <=\2", versions).split("||")
    )


def possible(tree: Tree, day: date) -> list[int]:
    """The long-term versions that the project allows, and that were out within two years of the day."""
    horizon = min(max(day, released(OLDEST)) + timedelta(730), date.today())
    majors = [n for n in range(OLDEST, 100) if (n % 2 == 0 or n >= _FIRST_YEARLY) and released(n) <= horizon]
    engines = strings_in(manifest_of(tree), "engines").get("node", "")
    # An older npm cannot read a lock file of this format.
    oldest = (
        16 if re.search(r'"lockfileVersion": [3-9]', text_of(tree, "package-lock.json")[:500]) else OLDEST
    )
    majors = [major for major in majors if major >= oldest] or [oldest]
    return [major for major in majors if allows(engines, major)] or majors


def first_choice(tree: Tree, day: date) -> tuple[int, str]:
    """A major version, and where it comes from."""
    manifest = manifest_of(tree)
    pins = [(path, re.search(pattern, text_of(tree, path))) for path, pattern in _PINS.items()]
    pins.append((f"volta in {MANIFEST}", re.search(r'"node": "(\d+)', json.dumps(manifest.get("volta")))))
    for source, found in pins:
        if found and (major := int(found[1]) if found[1].isdecimal() else _CODE_NAMES.get(found[1].lower())):
            return max(major, OLDEST), source
    allowed = possible(tree, day)
    settled = [major for major in allowed if released(major) + _UNTIL_LONG_TERM <= day] or allowed[:1]
    for path in ci_files(tree):
        values = " ".join(re.findall(_IN_CI, text_of(tree, path)))
        tested = {int(major) for major in re.findall(r"(?<![\w.])v?(\d\d?)\b", values)}
        if usable := tested.intersection(settled) or tested.intersection(allowed):
            return max(usable), f"the newest long-term version in {path}"
    has_engines = "node" in strings_in(manifest, "engines")
    return settled[
        -1
    ], f"engines in {MANIFEST}, and the commit's date" if has_engines else "the commit's date"


def _holds(major: int, operator: str, digits: str, rest: str) -> bool:
    bound = int(digits)
    if operator.startswith(">"):
        return major > bound or (major == bound and (operator == ">=" or bool(rest)))
    if operator.startswith("<"):
        return major < bound or (major == bound and operator == "<=")
    return major == bound
