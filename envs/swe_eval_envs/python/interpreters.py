"""Which versions of Python a project declares, and which existed when."""

import re
from datetime import date, timedelta

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from swe_eval.trees import Tree, text_of
from swe_eval_envs.python.sources import ci_files, table, toml_of
from swe_eval_envs.python.sources.poetry import specifiers

OLDEST = 6
"""uv drives nothing older than Python 3.6."""

_BEFORE_THE_YEARLY_RELEASES = {6: date(2016, 12, 23), 7: date(2018, 6, 27)}
_PACKAGING = ("pyproject.toml", "setup.cfg", "setup.py")
_CLASSIFIER = r"Programming Language :: Python :: (3\.\d+)"
_IN_TOX = r"\bpy(?:thon)?(3\.?\d+|3?\.?\{[\d.,\s-]+)|^\s*env_?list\s*=(.*)"
_SETTING = (
    r"""\bpy(?:thon)?(?:[_-]?versions?|s)?["']?\s*[:=]+"""
    r"""((?:\s*\[[^\]]*|.*)(?:\n\s*(?:#|-\s*["']?(?:\d|pypy)).*)*)"""
)
"""A setting that names Pythons, with a list that may go on for some lines."""
_OTHER_FILES = ("noxfile.py", "environment.yml", "environment.yaml", "Pipfile")
_REQUIRES = r"""(?m)(?:python_requires|requires-python)\s*=\s*["']?([<>=!~][<>=!~\d.*, ]+)"""


def released(minor: int) -> date:
    return _BEFORE_THE_YEARLY_RELEASES.get(minor) or date(2011 + minor, 10, 15)


def possible(tree: Tree, day: date) -> list[int]:
    """The minor versions that the project allows, and that were out within a year of the day."""
    horizon = min(max(day, released(OLDEST)) + timedelta(365), date.today())
    minors = [minor for minor in range(OLDEST, 100) if released(minor) <= horizon]
    found = re.search(_REQUIRES, "\n".join(text_of(tree, path) for path in _PACKAGING))
    for_poetry = str(
        table(toml_of(tree, "pyproject.toml"), "tool", "poetry", "dependencies").get("python", "")
    )
    try:
        allowed = SpecifierSet(found[1].strip(", ") if found else ",".join(specifiers(for_poetry)))
    except InvalidSpecifier:
        return minors
    return [minor for minor in minors if f"3.{minor}.99" in allowed] or minors


def first_choice(tree: Tree, day: date) -> tuple[int, str]:
    """The newest version that the project declares and that was out on the day, with where it says so."""
    allowed = possible(tree, day)
    out = [minor for minor in allowed if released(minor) <= day] or allowed[:1]
    places = [(path, _CLASSIFIER) for path in _PACKAGING] + [
        ("tox.ini", _IN_TOX),
        (".python-version", "(.+)"),
    ]
    for path, pattern in places + [(path, _SETTING) for path in (*ci_files(tree), *_OTHER_FILES)]:
        passages = re.finditer(pattern, text_of(tree, path), re.IGNORECASE | re.MULTILINE)
        if declared := [minor for found in passages for minor in _minors(found[found.lastindex or 0])]:
            return max((minor for minor in out if minor <= max(declared)), default=out[0]), path
    settled = [minor for minor in out if released(minor) + timedelta(180) <= day]
    return max(settled, default=out[0]), "the commit's date"


def _minors(text: str) -> list[int]:
    """The released CPythons in text such as `3.11`, `311` or `3{9,10}`."""
    text = re.sub(r"#.*|pypy\S*|3\.\d+(\.0)?-?(dev|alpha|beta|rc)", "", text)
    text = re.sub(r"3\.?\{([\d,\s-]+)", lambda short: re.sub(r"\d+", r" 3.\g<0>", short[1]), text)
    return list(map(int, re.findall(r"(?<![\d.])3\.?(\d\d?)(?!\d)", text)))
