"""From a plan to a lock: the interpreter, the build tools, and then what the built project asks for."""

import re
from dataclasses import dataclass, replace
from datetime import date, timedelta

from swe_eval.errors import Ungradable
from swe_eval.runners.recognise import recognise
from swe_eval.trees import Changed, Tree
from swe_eval_envs import conda
from swe_eval_envs.protocols import Site
from swe_eval_envs.python import interpreters, packaging_files, recipes
from swe_eval_envs.python.declared import Declared, Metadata
from swe_eval_envs.python.requirements import name_of, parse
from swe_eval_envs.python.resolve import Resolution
from swe_eval_envs.python.sources import locked_versions, needs_of
from swe_eval_envs.recipe import BuildFailed, Lock, Step

_LIST_INSTALLED = Step(
    name="list the installed packages", script=f"{recipes.UV} pip list --no-cache --format freeze >&3"
)
_FIRST_SETUPTOOLS_WITHOUT_DEVELOP = 80
_WHEELS_FOLLOW_WITHIN = timedelta(180)


@dataclass(frozen=True)
class Plan:
    """The choices that a search varies."""

    python: str
    """A minor version, or a patch release."""
    day: date
    why: str
    of_the_day: bool = False
    """Whether the interpreter is the patch release of the day, and not the last one."""
    as_package: bool = True
    tools: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    """Python packages from conda-forge."""

    @property
    def minor(self) -> int:
        return int([*self.python.split("."), "0"][1])


class Locker:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.tree: Tree = Changed(site.project.tree, site.project.fixed)
        self.declared = Declared(
            needs_of(self.tree, site.project.owner), Metadata(), 0, site.workshop.platform
        )
        """As of the last plan, as far as its lock got."""

    def lock(self, plan: Plan) -> Lock:
        site = self.site
        # Packages older than the interpreter were not made for it.
        usable = min(interpreters.released(plan.minor) + _WHEELS_FOLLOW_WITHIN, date.today())
        day = site.spec.date or max(plan.day, usable)
        self.declared = replace(self.declared, minor=plan.minor)
        lock = self._interpreter(plan, day)
        provided = self._provided(lock) if plan.libraries or site.spec.conda else []
        lock = self._with_tools(lock, plan, provided)
        self.declared = replace(self.declared, metadata=self._metadata(lock))
        resolution = self._resolution(lock, plan, day, provided)
        packages = resolution.pins()
        python = conda.version_in(lock.conda, "python")
        added = (*plan.tools, *plan.packages, *plan.programs, *plan.libraries)
        reasons = [
            f"Python {python}: {plan.why}",
            f"packages as of {day}",
            *dict.fromkeys(f"test requirements: {source}" for _, source in self.declared.for_tests()),
            *(f"{name_of(text)}: a failure or a skip named it" for text in added),
            *(f"{name}: left out, because it does not install" for name in resolution.dropped),
        ]
        later = " ".join(sorted({*lock.options["later"].split(), *resolution.later}))
        return lock.model_copy(
            update={
                "summary": f"Python {python}, {len(packages)} packages as of {day}",
                "packages": packages,
                "options": lock.options | {"later": later},
                "reasons": reasons,
            }
        )

    def _resolution(self, lock: Lock, plan: Plan, day: date, provided: list[str]) -> Resolution:
        declared = self.declared
        optional = [text for text, _ in declared.for_tests()] + ["pytest"] * self._runs_pytest()
        if day - plan.day > timedelta(365):
            optional = list(map(name_of, optional))
        optional += declared.applicable(plan.packages)
        # Tests expect the setuptools that built the project, as a developer's environment has it.
        optional += [pin for pin in lock.tools if name_of(pin) == "setuptools"]
        own = declared.applicable(self.site.spec.packages)
        replaced = {*map(name_of, own), *declared.own_name}
        return Resolution(
            self.site,
            lock,
            day,
            binding=own + [text for text in declared.binding if name_of(text) not in replaced],
            optional=[text for text in optional if name_of(text) not in replaced],
            provided=provided,
            excluded=declared.own_name,
            preferred=locked_versions(self.tree),
            later={"setuptools": lock.options["tools_date"]},
        )

    def _runs_pytest(self) -> bool:
        try:
            return (self.site.spec.test.runner or recognise(self.site.project.task, self.tree)) == "pytest"
        except Ungradable:
            return False

    def _interpreter(self, plan: Plan, day: date) -> Lock:
        site = self.site
        specs = [f"python={plan.python}", *plan.programs, *plan.libraries, *site.spec.conda]
        as_of = day if plan.of_the_day or plan.libraries else None
        return Lock(
            language="python",
            summary="",
            platform=site.workshop.platform,
            conda=conda.resolve(site.store, specs, site.workshop.platform, as_of),
            options={"tools_date": str(packaging_files.tools_date(self.tree, day))},
        )

    def _provided(self, lock: Lock) -> list[str]:
        answer = self.site.workshop.ask(self.site.project, recipes.with_packages(lock, []), _LIST_INSTALLED)
        return [line for line in answer.split() if parse(line)]

    def _with_tools(self, lock: Lock, plan: Plan, provided: list[str]) -> Lock:
        project = self.site.project
        as_package = plan.as_package and packaging_files.is_package(project.tree)
        listed = [*packaging_files.build_tools(project.tree), *packaging_files.build_tools(self.tree)]
        wanted = self.declared.applicable([*listed, *plan.tools]) if as_package else []
        day = date.fromisoformat(lock.options["tools_date"])
        resolution = Resolution(self.site, lock, day, [], wanted, provided)
        tools = resolution.pins() if wanted else []
        versions = {name_of(pin): pin.partition("==")[2] for pin in (*tools, *provided)}
        develops = int(versions.get("setuptools", "0").partition(".")[0]) < _FIRST_SETUPTOOLS_WITHOUT_DEVELOP
        way = "develop" if develops and packaging_files.uses_setuptools(project.tree) else "editable"
        options = {"install": way if as_package else "path", "later": " ".join(resolution.later)}
        if version := packaging_files.version_from_git(project, wanted):
            options["version"] = version
        if as_package and any(re.fullmatch(recipes.PACKAGING_FILES, path) for path in project.fixed):
            options["reinstall"] = "yes"
        return lock.model_copy(update={"tools": tools, "options": lock.options | options})

    def _metadata(self, lock: Lock) -> Metadata:
        """The gold patch's requirements count, so it is applied where it changes the packaging."""
        project, install = self.site.project, recipes.install_step(lock.options)
        recipe = recipes.with_packages(lock, lock.tools)
        read = Step(name="read the project's requirements", script=f"cat {recipes.RECORD} >&3")
        if "reinstall" in lock.options:
            both = install.model_copy(update={"script": f"{install.script}\n{read.script}"})
            answer = self.site.workshop.ask(project, recipe, both, project.fixed)
        else:
            answer = self.site.workshop.ask(project, recipe.model_copy(update={"build": [install]}), read)
        try:
            return Metadata.model_validate_json(answer)
        except ValueError:
            raise BuildFailed("the project's build did not record its requirements") from None
