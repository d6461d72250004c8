"""From a plan to a lock: the interpreter, the build tools, what the project then says it needs, and its tests' needs."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

from pydantic import ValidationError

from swe_eval.errors import Ungradable
from swe_eval.records import Model
from swe_eval.runners.recognise import recognise
from swe_eval.trees import Changed, Tree
from swe_eval_envs import conda
from swe_eval_envs.protocols import Site
from swe_eval_envs.python import interpreters, packaging_files, recipes
from swe_eval_envs.python.known import NOT_FOR_TESTS
from swe_eval_envs.python.requirements import applicable, name_of, parse
from swe_eval_envs.python.resolve import Resolution
from swe_eval_envs.python.sources import Need, locked_versions, needs_of, role_of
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


class Metadata(Model):
    """What the project's own build says of it."""

    name: str = ""
    requires: list[str] = []
    extras: dict[str, list[str]] = {}
    tests: list[str] = []


class Locker:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.tree: Tree = Changed(site.project.tree, site.project.fixed)
        self.metadata = Metadata()
        """From the last lock that got so far."""

    @cached_property
    def needs(self) -> list[Need]:
        return needs_of(self.tree, self.site.project.owner)

    @cached_property
    def _runs_pytest(self) -> bool:
        task = self.site.project.task
        try:
            return (self.site.spec.test.runner or recognise(task, self.tree)) == "pytest"
        except Ungradable:
            return False

    def lock(self, plan: Plan) -> Lock:
        site = self.site
        # Before a version of Python has its wheels, the packages of the day were not made for it.
        day = max(
            plan.day,
            min(
                interpreters.released(plan.minor) + _WHEELS_FOLLOW_WITHIN,
                plan.day + timedelta(3650),
                date.today(),
            ),
        )
        day = site.spec.date or day
        lock = self._interpreter(plan, day)
        python = conda.version_in(lock.conda, "python")
        provided = self._provided(lock) if plan.libraries or site.spec.conda else []
        lock = self._with_tools(lock, plan, provided)
        self.metadata = self._metadata(lock)
        own = self._applicable(site.spec.packages, plan)
        for_tests = list(self._for_tests(plan))
        optional = [text if day - plan.day < timedelta(365) else name_of(text) for text, _ in for_tests]
        replaced = set(map(name_of, own))
        resolution = Resolution(
            site,
            lock,
            day,
            binding=own
            + [
                text
                for text in self._applicable(self.metadata.requires, plan)
                if name_of(text) not in replaced
            ],
            optional=[
                text
                for text in (*optional, *self._applicable(plan.packages, plan))
                if name_of(text) not in replaced
            ],
            provided=provided,
            excluded=self._own_name(),
            preferred=locked_versions(self.tree),
        )
        # Tests expect the setuptools that built the project, as it would be there in a developer's environment.
        resolution.optional += [
            pin for pin in lock.tools if name_of(pin) == "setuptools" and "setuptools" not in replaced
        ]
        resolution.later["setuptools"] = lock.options["tools_date"]
        packages = resolution.pins()
        reasons = [
            f"Python {python}: {plan.why}",
            f"packages as of {day}",
            *(f"test requirements: {source}" for source in dict.fromkeys(source for _, source in for_tests)),
            *(
                f"{name}: a failure or a skip named it"
                for name in (*plan.tools, *plan.packages, *plan.programs, *plan.libraries)
            ),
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

    def declared(self, plan: Plan) -> dict[str, str]:
        """Every package that the project names for pip, anywhere, by its name."""
        texts = [need.text for need in self.needs if need.role != "conda"]
        found = self._applicable(texts, plan) + [
            text for extra in self.metadata.extras for text in self._extra(extra, plan)
        ]
        return {name_of(text): text for text in found if name_of(text) not in self._own_name()}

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
        declared = [
            *packaging_files.build_tools(project.tree),
            *packaging_files.build_tools(self.tree),
            *plan.tools,
        ]
        wanted = self._applicable(declared, plan) if as_package else []
        resolution = Resolution(
            self.site, lock, date.fromisoformat(lock.options["tools_date"]), [], wanted, provided
        )
        tools = resolution.pins() if wanted else []
        setuptools = next(
            (
                int(pin.split("==")[1].split(".")[0])
                for pin in (*tools, *provided)
                if name_of(pin) == "setuptools"
            ),
            0,
        )
        develops = (
            packaging_files.uses_setuptools(project.tree) and setuptools < _FIRST_SETUPTOOLS_WITHOUT_DEVELOP
        )
        options = {
            "install": ("develop" if develops else "editable") if as_package else "path",
            "later": " ".join(resolution.later),
        }
        if version := packaging_files.version_from_git(project, wanted):
            options["version"] = version
        if as_package and any(re.fullmatch(recipes.PACKAGING_FILES, path) for path in project.fixed):
            options["reinstall"] = "yes"
        return lock.model_copy(update={"tools": tools, "options": lock.options | options})

    def _metadata(self, lock: Lock) -> Metadata:
        """The gold patch's requirements count, so where it changes the packaging, the project is built with it."""
        project, install = self.site.project, recipes.install_step(lock.options)
        recipe = recipes.with_packages(lock, lock.tools)
        read = Step(name="read the project's requirements", script=f"cat {recipes.RECORD} >&3")
        if "reinstall" in lock.options:
            both = install.model_copy(update={"script": f"{install.script}\n{read.script}"})
            answer = self.site.workshop.ask(project, recipe, both, project.fixed)
        else:
            answer = self.site.workshop.ask(project, recipe.model_copy(update={"build": [install]}), read)
        try:
            return Metadata.model_validate(json.loads(answer))
        except (ValidationError, ValueError, RecursionError):
            raise BuildFailed("the project's build did not record its requirements") from None

    def _for_tests(self, plan: Plan) -> Iterator[tuple[str, str]]:
        """Requirements, each with the file that declares it."""
        needs = [*self.needs, *(Need(text, "test", "tests_require") for text in self.metadata.tests)]
        needs += [
            Need(f".[{extra}]", role_of(extra), f"the extra '{extra}'") for extra in self.metadata.extras
        ]
        if self._runs_pytest:
            needs.append(Need("pytest", "sibling", "the test runner"))
        says_test = any(need.role == "test" and need.source != "requirements.txt" for need in needs)
        for need in needs:
            if need.role in ("test", "sibling") or (need.role == "dev" and not says_test):
                for text in self._expanded(need.text, plan, set()):
                    if not NOT_FOR_TESTS.fullmatch(name_of(text)):
                        yield text, need.source

    def _expanded(self, text: str, plan: Plan, seen: set[str]) -> Iterator[str]:
        """The requirement, or what it stands for if it names extras of the project itself."""
        if not text.startswith(".[") and name_of(text) not in self._own_name():
            yield from self._applicable([text], plan)
            return
        for extra in re.findall(r"[\w.-]+", text.partition("[")[2].partition("]")[0]):
            if extra not in seen:
                seen.add(extra)
                yield from (
                    each for member in self._extra(extra, plan) for each in self._expanded(member, plan, seen)
                )

    def _extra(self, extra: str, plan: Plan) -> list[str]:
        texts = [
            text
            for name, members in self.metadata.extras.items()
            if name_of(name) == name_of(extra)
            for text in members
        ]
        binding = self._applicable(self.metadata.requires, plan)
        return [text for text in self._applicable(texts, plan, extra) if text not in binding]

    def _applicable(self, texts: "list[str] | tuple[str, ...]", plan: Plan, extra: str = "") -> list[str]:
        machine = self.site.workshop.platform.removeprefix("linux-").replace(
            "64", "x86_64", self.site.workshop.platform == "linux-64"
        )
        return applicable(texts, f"3.{plan.minor}", machine, extra)

    def _own_name(self) -> list[str]:
        return [name_of(self.metadata.name)] if parse(self.metadata.name) else []
