"""The order in which a JavaScript project's environments are tried."""

import re
from collections.abc import Iterator
from dataclasses import replace

from swe_eval.protocols import Trial
from swe_eval.runners.javascript_files import manifest_of, strings_in
from swe_eval.runners.javascript_scripts import calls_of_script
from swe_eval_envs.javascript import building, node_versions
from swe_eval_envs.javascript.install_files import DEPENDENCIES
from swe_eval_envs.javascript.locking import Locker, Plan
from swe_eval_envs.protocols import Site
from swe_eval_envs.recipe import Lock

_RUNNERS = ("jest", "mocha", "vitest")
_NOT_BUILT = re.compile(
    r"(Cannot find (module|package)|Could not find|Failed to (load url|resolve import)) ['\"]?(\.|/testbed/)"
    r"|Failed to resolve entry for package|ENOENT.*/(dist|lib|build)/"
)
_NOT_SET_UP = re.compile(
    r"\.node['\"]|Could not locate the bindings file|No native build was found|install(ed)? correctly|postinstall"
)
_NOT_INSTALLED = ("cannot install the packages", "cannot resolve the packages")


class JavaScriptCandidates:
    """What a failure names is put right first. When it names nothing, the best plan so far is varied."""

    def __init__(self, site: Site) -> None:
        self.site, self.locker = site, Locker(site)
        self.tree, self.day = self.locker.tree, site.project.checkout.day
        self._tried: dict[Plan, Trial] = {}
        self._plan: Plan | None = None

    def next(self, last: Trial | None) -> Lock | None:
        if self._plan is None or last is None:
            self._plan = self._first()
        else:
            self._tried[self._plan] = last
            self._plan = next(
                (plan for plan in self._following(self._plan, last) if plan not in self._tried), None
            )
        return self.locker.lock(self._plan) if self._plan else None

    def _first(self) -> Plan:
        spec, manifest = self.site.spec, manifest_of(self.tree)
        major, why = node_versions.first_choice(self.tree, self.day)
        declared = {name for key in DEPENDENCIES for name in strings_in(manifest, key)}
        called = {call.words[0] for call in calls_of_script(self.tree, "test") if not call.folder}
        # Some projects count on a runner that is installed for the whole machine.
        supplied = {*declared, *re.findall(r"[\w-]+", f"{self.locker.own_lock_file} {spec.packages}")}
        packages = tuple(name for name in _RUNNERS if name in called - supplied)
        why_built = "" if spec.build else building.why_needed(self.tree)
        return Plan(
            spec.node or str(major),
            "the spec" if spec.node else why,
            "updated" if packages or spec.packages else "locked",
            build=bool(why_built),
            why_built=why_built,
            packages=packages,
        )

    def _following(self, plan: Plan, last: Trial) -> Iterator[Plan]:
        yield from self._cures(plan, last)
        best = min(
            self._tried, key=lambda each: (self._tried[each].fault is not None, self._tried[each].shortfall)
        )
        if self._tried[best].fault:
            yield from self._variations(best)

    def _cures(self, plan: Plan, trial: Trial) -> Iterator[Plan]:
        evidence = "\n".join(trial.evidence)
        if trial.cause.startswith(_NOT_INSTALLED):
            if re.search("ERESOLVE|from lock file", evidence) and not plan.lenient:
                yield replace(plan, lenient=True)
            elif plan.scripts and "gyp" in evidence:
                yield replace(plan, compilers=True)
            elif self.locker.own_lock_file and not plan.scripts:
                yield replace(plan, versions="updated" if plan.versions == "locked" else "of_the_day")
            return
        if _NOT_SET_UP.search(evidence):
            yield replace(plan, scripts=True)
        if trial.cause.startswith("cannot build the project"):
            yield replace(plan, build=False)
        elif _NOT_BUILT.search(evidence) and self._could_build(plan):
            yield replace(plan, build=True, why_built="tests miss a file that the tree lacks")

    def _variations(self, plan: Plan) -> Iterator[Plan]:
        if self._could_build(plan):
            yield replace(plan, build=True, why_built="the tests did not pass without it")
        allowed = [] if self.site.spec.node else node_versions.possible(self.tree, self.day)
        first = int(next(iter(self._tried)).node.partition(".")[0])
        older = [each for each in reversed(allowed) if each < first][:2]
        newer = [each for each in allowed if each > first][:1]
        for other in (*older[:1], *newer, *older[1:]):
            yield replace(plan, node=str(other), why=f"{first} did not pass")

    def _could_build(self, plan: Plan) -> bool:
        return not (plan.build or self.site.spec.build) and bool(building.build_command(self.tree, "npm"))
