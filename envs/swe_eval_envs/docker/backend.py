"""The Docker backend: a built environment, the user's own Dockerfile, or a row's published image."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import JsonValue

from swe_eval import plugins
from swe_eval.data.tasks import Task
from swe_eval.errors import PassingFault, Ungradable
from swe_eval.grading.evaluator import Settings
from swe_eval.grading.strict import ImageRules
from swe_eval.protocols import Check
from swe_eval.records import digest
from swe_eval_envs.backends import BuildingBackend
from swe_eval_envs.docker import system
from swe_eval_envs.layers.layer import Layers
from swe_eval_envs.project import Project
from swe_eval_envs.protocols import Workshop
from swe_eval_envs.recipe import BuildFailed, Lock

if TYPE_CHECKING:
    from swe_eval_envs.docker.pulls import Pulls
    from swe_eval_envs.environment import LockedEnvironment


class DockerBackend(BuildingBackend):
    """It meets the engine on first need, so that a run of cached verdicts needs none."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, "docker", self._workshop_on_base)
        self._as_published = settings.env == "image" and isinstance(
            plugins.load("rules", settings.rules)(), ImageRules
        )

    def expect(self, tasks: Sequence[Task]) -> None:
        """Start pulling the images of tasks that are about to be graded, unless they have been before."""
        names = dict.fromkeys(task.image for task in tasks if task.image and self.settings.env == "image")
        if new := [name for name in names if not self._known_id(name) and not self._pulls.engine.image(name)]:
            self.settings.notify(f"Pulling {len(new)} published image{'s' * (len(new) > 1)}.")
            self._pulls.ahead(new)

    def key(self, task: Task) -> str:
        if self.settings.env != "image":
            return digest(super().key(task), system.base_image(), self.settings.env == "auto" and task.image)
        return digest(self.name, self._as_published, task.image and self._image_id(task.image))

    def search(self, task: Task, check: Check) -> "LockedEnvironment":
        if self.settings.env == "image":
            return self._proven(task, check, published=True)
        if self._has_dockerfile(task):
            return self._proven(task, check, published=False)
        try:
            return super().search(task, check)
        except Ungradable as unbuilt:
            if self.settings.env == "built" or not task.image:
                raise
            try:
                self._announce(task, task.image)
                return self._proven(task, check, published=True)
            except (Ungradable, PassingFault) as error:
                # Only a failed pull leaves the task as it was. A lost engine has to be tried again.
                if isinstance(error, PassingFault) and self._pulls.engine.image(task.image):
                    raise
                raise Ungradable(f"{unbuilt}; and its published image: {error}", unbuilt.log) from None

    def open(self, task: Task, recipe: JsonValue) -> "LockedEnvironment":
        published = "image" in Lock.model_validate(recipe).options
        if published or self._has_dockerfile(task):
            return self._adopted(task, published)
        return super().open(task, recipe)

    @cached_property
    def _pulls(self) -> "Pulls":
        from swe_eval_envs.docker.engine import Engine
        from swe_eval_envs.docker.pulls import Pulls

        return Pulls(Engine(self.settings.store), self.settings.notify)

    def _workshop_on_base(self, layers: Layers) -> Workshop:
        from swe_eval_envs.docker.workshop import DockerWorkshop

        return DockerWorkshop.on_base(layers, self._pulls.engine, self._pulls.base())

    def _has_dockerfile(self, task: Task) -> bool:
        overrides = self.overrides(task.repo)
        return bool(
            overrides.folder and overrides.dockerfile(Project.load(task, self.clones, self.layers).checkout)
        )

    def _adopted(self, task: Task, published: bool) -> "LockedEnvironment":
        from swe_eval_envs.docker import environments

        try:
            if published:
                return environments.published(self, self._pulls, task, untouched=self._as_published)
            return environments.from_dockerfile(self, self._pulls, task)
        except BuildFailed as failure:
            raise Ungradable(str(failure), failure.log) from None

    def _proven(self, task: Task, check: Check, *, published: bool) -> "LockedEnvironment":
        environment = self._adopted(task, published)
        trial = check(environment, False)
        if trial.fault == "tests_fail":
            trial = check(environment, True)
        if trial.fault:
            raise Ungradable(trial.cause, trial.log)
        return environment

    def _announce(self, task: Task, image: str) -> None:
        if not self._pulls.engine.image(image):
            size = self._pulls.download_size(image)
            self.settings.notify(
                f"No built environment suits {task.instance_id}, so {image} is pulled: "
                + (f"up to {size / 2**20:,.0f} MiB." if size else "its registry does not tell the size.")
                + " --env built never pulls."
            )

    def _image_id(self, name: str) -> str:
        """A tag can move. The verdicts of an image that has since been removed still hold."""
        known = self._known_id(name)
        facts = self._pulls.engine.image(name) if known else self._pulls.image(name)
        if facts and facts["Id"] != known:
            self.settings.store.remember("image-ids", digest(name), (known := facts["Id"]).encode())
        return known

    def _known_id(self, name: str) -> str:
        return (self.settings.store.recall("image-ids", digest(name)) or b"").decode()
