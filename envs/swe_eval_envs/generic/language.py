"""A language of which nothing is inferred: the spec names the conda packages and the build commands."""

import re
from dataclasses import dataclass

from swe_eval.protocols import Trial
from swe_eval_envs.project import Project
from swe_eval_envs.protocols import Candidates, Site
from swe_eval_envs.recipe import PREFIX, Lock, Recipe, Step

_HOME = f"{PREFIX}/home"
"""Build tools keep their downloads in the home folder, and only the prefix and the tree outlive a step."""


class Generic:
    def claim(self, project: Project) -> int:
        return 0

    def candidates(self, site: Site) -> Candidates:
        return _OnlyCandidate(site)

    def recipe(self, lock: Lock) -> Recipe:
        return Recipe(
            conda=lock.conda,
            variables={"HOME": _HOME},
            dependencies=[Step(name="make a home folder", script=f"mkdir -p {_HOME}")],
        )


@dataclass(frozen=True)
class _OnlyCandidate:
    site: Site

    def next(self, last: Trial | None) -> Lock | None:
        from swe_eval_envs import conda

        if last:
            return None
        spec, platform = self.site.spec, self.site.workshop.platform
        pins = conda.resolve(self.site.store, spec.conda, platform, spec.date) if spec.conda else []
        named = [pin for pin in pins if any(pin.partition("=")[0] == _name(each) for each in spec.conda)]
        return Lock(
            language="generic",
            summary=", ".join(" ".join(pin.split("=")[:2]) for pin in named) or "no packages",
            platform=platform,
            conda=pins,
            reasons=["packages and commands: the spec"],
        )


def _name(conda_spec: str) -> str:
    return re.split(r"[^\w.-]", conda_spec.strip())[0].lower()
