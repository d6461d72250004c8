"""A declared requirement, and what it is for."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from swe_eval_envs.python.requirements import parse

Role = Literal["test", "dev", "other", "conda", "sibling"]
"""`dev` is for tests only where nothing says `test`. A `sibling` is a package that CI takes from git."""

ALL_EXTRAS = "all-extras"
"""Stands for every extra of the project."""

_GENERAL = {"", *"requirements reqs base common core default deps py3 unit txt in pip ci min with".split()}  # noqa: SIM905
_TEST_WORDS = {"test", "tests", "testing", "pytest", "unittest", "unittests"}
_DEV_WORDS = {"dev", "develop", "devel", "development"}


class Need(NamedTuple):
    text: str
    """A requirement. An extra of the project itself is written `.[name]`."""
    role: Role
    source: str


def role_of(name: str, unnamed: Role = "other") -> Role:
    """What an extra, a group or a file is for, going by its name."""
    words = set(re.split(r"[\W_]+", name.lower())) - _GENERAL
    if words and words <= _TEST_WORDS | _DEV_WORDS:
        return "test" if words & _TEST_WORDS else "dev"
    return "other" if words else unnamed


def extras(names: Iterable[str]) -> list[str]:
    return [f".[{name.strip()}]" for name in names if name.strip()]


def from_lines(lines: Iterable[str], role: Role, source: str) -> Iterator[Need]:
    for line in lines:
        if own := re.match(r"""[^#]*?(?:^|[\s'"]|-e)\./?\[([\w\s,.-]+)\]""", line):
            yield from (Need(text, role, source) for text in extras(own[1].split(",")))
        elif requirement := parse(line):
            yield Need(str(requirement), role, source)
