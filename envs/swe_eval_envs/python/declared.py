"""What a project asks for on one Python: its build's own record, joined with its other files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from swe_eval.records import Model
from swe_eval_envs.python.known import NOT_FOR_TESTS
from swe_eval_envs.python.requirements import applicable, name_of, parse
from swe_eval_envs.python.sources import Need, role_of
from swe_eval_envs.python.sources.needs import ALL_EXTRAS


class Metadata(Model):
    """What the project's own build says of it."""

    name: str = ""
    requires: list[str] = []
    extras: dict[str, list[str]] = {}
    tests: list[str] = []


@dataclass(frozen=True)
class Declared:
    needs: Sequence[Need]
    metadata: Metadata
    minor: int
    platform: str

    def applicable(self, texts: Iterable[str], extra: str = "") -> list[str]:
        machine = "x86_64" if self.platform == "linux-64" else self.platform.removeprefix("linux-")
        return applicable(texts, f"3.{self.minor}", machine, extra)

    @cached_property
    def own_name(self) -> list[str]:
        """The project's name as a package, if it is one."""
        return [name_of(self.metadata.name)] if parse(self.metadata.name) else []

    @cached_property
    def binding(self) -> list[str]:
        return self.applicable(self.metadata.requires)

    def anywhere(self) -> dict[str, str]:
        """Every package that the project names for pip, by its name."""
        found = self.applicable(need.text for need in self.needs if need.role != "conda")
        found += [text for extra in self.metadata.extras for text in self._extra(extra)]
        return {name_of(text): text for text in found if name_of(text) not in self.own_name}

    def for_conda(self) -> set[str]:
        return {name_of(need.text) for need in self.needs if need.role == "conda"}

    def for_tests(self) -> Iterator[tuple[str, str]]:
        """Requirements, each with the place that declares it."""
        needs = [*self.needs, *(Need(text, "test", "tests_require") for text in self.metadata.tests)]
        needs += [Need(f".[{name}]", role_of(name), f"the extra '{name}'") for name in self.metadata.extras]
        found = [
            (text, need)
            for need in needs
            if need.role in ("test", "sibling", "dev")
            for text in self._expanded(need.text, set())
            if not NOT_FOR_TESTS.fullmatch(name_of(text))
        ]
        # A test environment that lists only tools, as when tox hands over to Poetry, says nothing.
        says_test = any(need.role == "test" and need.source != "requirements.txt" for _, need in found)
        return ((text, need.source) for text, need in found if need.role != "dev" or not says_test)

    def _expanded(self, text: str, seen: set[str]) -> Iterator[str]:
        """The requirement, or what it stands for if it names extras of the project itself."""
        if not text.startswith(".[") and name_of(text) not in self.own_name:
            yield from self.applicable([text])
            return
        named = re.findall(r"[\w.-]+", text.partition("[")[2].partition("]")[0])
        for extra in self.metadata.extras if named == [ALL_EXTRAS] else named:
            if extra not in seen:
                seen.add(extra)
                yield from (each for member in self._extra(extra) for each in self._expanded(member, seen))

    def _extra(self, extra: str) -> list[str]:
        extras = self.metadata.extras
        texts = [text for name in extras if name_of(name) == name_of(extra) for text in extras[name]]
        return [text for text in self.applicable(texts, extra) if text not in self.binding]
