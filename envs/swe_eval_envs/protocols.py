"""How a language and a backend meet: one says what to build, and the other builds and runs it."""

from dataclasses import dataclass
from typing import Protocol

from swe_eval.protocols import Completed, Job, Trial
from swe_eval.store import Store
from swe_eval.trees import Changes
from swe_eval_envs.project import Project
from swe_eval_envs.recipe import Lock, Recipe, Step
from swe_eval_envs.spec import Spec


class Built(Protocol):
    """A recipe, built for one project."""

    def run(self, job: Job) -> Completed: ...

    def interact(self, job: Job) -> int: ...


class Workshop(Protocol):
    """Builds in one kind of sandbox. A step that fails raises `BuildFailed`, or `PassingFault` for a download."""

    name: str
    key: str
    """Its name, and whatever else decides what its sandboxes hold besides a recipe."""

    @property
    def platform(self) -> str:
        """The conda platform of its sandboxes."""

    def build(self, project: Project, recipe: Recipe) -> Built: ...

    def ask(self, project: Project, recipe: Recipe, step: Step, changes: Changes | None = None) -> str:
        """What a step writes to descriptor 3, on top of a recipe. Only that answer is kept.

        The step sees the tree, with any `changes`, if the recipe has build steps or `changes` is not None.
        """


@dataclass(frozen=True)
class Site:
    """All that a language has to work with."""

    project: Project
    spec: Spec
    workshop: Workshop
    store: Store


class Candidates(Protocol):
    """One search's locks, the likeliest first."""

    def next(self, last: Trial | None) -> Lock | None:
        """The lock to try, given how the last one fared; None if nothing is left.

        It may raise `BuildFailed`, which comes back as the next call's trial, with the log as its evidence.
        """


class Language(Protocol):
    def claim(self, project: Project) -> int:
        """How sure it is that the project is its own: 0 for no. The highest claim wins."""

    def candidates(self, site: Site) -> Candidates: ...

    def recipe(self, lock: Lock) -> Recipe: ...
