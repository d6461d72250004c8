"""Which versions of Python a project declares, and which existed when."""

import re
from datetime import date, timedelta

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from swe_eval.trees import Tree, text_of
from swe_eval_envs.python.sources import ci_files

OLDEST = 6
"""uv drives nothing older than Python 3.6."""

_BEFORE_THE_YEARLY_RELEASES = {6: date(2016, 12, 23), 7: date(2018, 6, 27)}
_PACKAGING = ("pyproject.toml", "setup.cfg", "setup.py")
_CLASSIFIER = r"Programming Language :: Python :: 3\.(\d+)"
_IN_CI = r"""(?im)(?:^\s*-\s*|python[\w -]*[:=]\s*\[?[\d."', ]*?)["']?\b3\.(\d{1,2})\b(?!-dev)"""
_REQUIRES = r"""(?m)(?:python_requires|requires-python|^python)\s*=\s*["']?([<>=!~][<>=!~\d.*, ]+)"""


def released(minor: int) -> date:
    return _BEFORE_THE_YEARLY_RELEASES.get(minor) or date(2011 + minor, 10, 15)


def possible(tree: Tree, day: date) -> list[int]:
    """The minor versions that the project allows, and that were out within a year of the day."""
    horizon = min(max(day, released(OLDEST)) + timedelta(365), date.today())
    minors = [minor for minor in range(OLDEST, 100) if released(minor) <= horizon]
    found = re.search(_REQUIRES, "\n".join(text_of(tree, path) for path in _PACKAGING))
    try:
        allowed = SpecifierSet(found[1].strip(", ") if found else "")
    except InvalidSpecifier:
        return minors
    return [minor for minor in minors if f"3.{minor}.99" in allowed] or minors


def first_choice(tree: Tree, day: date) -> tuple[int, str]:
    """The newest version that the project declares and that was out on the day, with where it says so."""
    allowed = possible(tree, day)
    out = [minor for minor in allowed if released(minor) <= day] or allowed[:1]
    places = [(path, _CLASSIFIER) for path in _PACKAGING] + [("tox.ini", r"\bpy\{?(?:\d+,)*3(\d{1,2})\b")]
    for path, pattern in places + [(path, _IN_CI) for path in ci_files(tree)]:
        if declared := [int(minor) for minor in re.findall(pattern, text_of(tree, path))]:
            return max((minor for minor in out if minor <= max(declared)), default=out[0]), path
    settled = [minor for minor in out if released(minor) + timedelta(180) <= day]
    return max(settled, default=out[0]), "the commit's date"
