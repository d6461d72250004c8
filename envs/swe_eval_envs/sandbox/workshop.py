"""Building a recipe as a stack of layers, each made in a sandbox and cached by what it was made from."""

import os
import tarfile
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from swe_eval.git.clones import folder_for
from swe_eval.parallel import run_all
from swe_eval.protocols import Completed
from swe_eval.records import Record, digest
from swe_eval.trees import Changes, File
from swe_eval_envs import conda
from swe_eval_envs.layers.archive import Member, unpack
from swe_eval_envs.layers.layer import Layer, Layers
from swe_eval_envs.layers.pool import Manifest
from swe_eval_envs.payload import payload_for
from swe_eval_envs.project import IN_TREE, Project
from swe_eval_envs.recipe import CACHE, PREFIX, TOOLS, BuildFailed, Recipe, Step
from swe_eval_envs.sandbox import process, proxy
from swe_eval_envs.sandbox.built import BuiltSandbox
from swe_eval_envs.sandbox.bwrap import CA_BUNDLE, Bubblewrap
from swe_eval_envs.sandbox.outputs import absorb
from swe_eval_envs.steps import check_step, job_for

_PARTS_AT_ONCE = 4
_TRUST = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO")


class Failure(Record):
    cause: str
    log: str
    step: str


@dataclass(frozen=True)
class Stack:
    """Where a step runs."""

    project: Project
    variables: Mapping[str, str]
    layers: tuple[Layer, ...] = ()

    def plus(self, *layers: Layer) -> "Stack":
        return replace(self, layers=(*self.layers, *layers))

    def key(self, step: Step) -> str:
        if step.key:
            return digest(step.key, conda.host_platform())
        below = [layer.name for layer in self.layers]
        return digest(below, dict(self.variables), step, self.project.repo if step.cache else "")


class SandboxWorkshop:
    name = "sandbox"

    def __init__(self, layers: Layers) -> None:
        self.layers, self.store = layers, layers.store
        self.platform = conda.host_platform()
        self.bwrap = Bubblewrap(layers)

    def build(self, project: Project, recipe: Recipe) -> BuiltSandbox:
        to_build, to_run = self._stacks(project, recipe)
        return BuiltSandbox(self, recipe, to_build, to_run)

    def ask(self, project: Project, recipe: Recipe, step: Step, changes: Changes | None = None) -> str:
        stack = self._stacks(project, recipe, with_tree=bool(recipe.build) or changes is not None)[1]
        changed = [part for path, file in sorted((changes or {}).items()) for part in (path, *(file or ()))]
        key = digest("answer", stack.key(step), *changed)
        if (answer := self.store.recall("answers", key)) is None:
            with self.store.lock(key), self._failing_once(key):
                if (answer := self.store.recall("answers", key)) is None:
                    completed = self._run(stack, step, changes)
                    check_step(step, completed)
                    self.store.remember("answers", key, answer := completed.channel)
        return answer.decode(errors="replace")

    @contextmanager
    def outputs(
        self, stack: Stack, step: Step, changes: Changes | None = None
    ) -> Iterator[tuple[Completed, Iterator[Member]]]:
        """Run a step, and give what it made. With `changes`, it cannot write to the shared cache."""
        with self.store.scratch() as scratch, tempfile.TemporaryFile(dir=scratch) as archive:
            completed = self._run(stack, step, changes, process.Collect(archive))
            archive.seek(0)
            try:
                yield (
                    completed,
                    (each for each in unpack(archive) if each[0].startswith((f"{PREFIX[1:]}/", IN_TREE))),
                )
            except tarfile.TarError as error:
                raise BuildFailed(
                    f"cannot {step.name}: its files cannot be read ({error})", completed.output
                ) from None

    def _stacks(self, project: Project, recipe: Recipe, *, with_tree: bool = True) -> tuple[Stack, Stack]:
        """The layers that the project is built on and those that it runs on, each with the build on top."""
        base = Stack(project, recipe.variables)
        if recipe.conda:
            key = digest("conda", recipe.conda, self.platform)
            members = conda.install(self.store, recipe.conda, self.platform)
            base = base.plus(self.layers.cached(key, lambda: absorb(members, self.layers.pool)))
        to_run = self._after(base, recipe.dependencies)
        if not with_tree:
            return to_run, to_run
        below = to_run if recipe.build_needs is None else self._after(base, recipe.build_needs)
        to_build = self._after(below.plus(project.layer), recipe.build)
        return to_build, to_run.plus(*to_build.layers[len(below.layers) :])

    def _after(self, stack: Stack, steps: Sequence[Step]) -> Stack:
        for step in steps:
            stack = stack.plus(self._layer(stack, step))
        return stack

    def _layer(self, stack: Stack, step: Step) -> Layer:
        key = stack.key(step)

        def make() -> Manifest:
            if step.parts:
                made = {
                    part.name: layer
                    for part, layer in run_all(
                        lambda part: self._layer(stack, part), step.parts, _PARTS_AT_ONCE
                    )
                }
                return {
                    path: entry for part in step.parts for path, entry in made[part.name].manifest.items()
                }
            with self._failing_once(digest(key, step)), self.outputs(stack, step) as (completed, members):
                check_step(step, completed)
                return absorb(members, self.layers.pool)

        return self.layers.cached(key, make)

    @contextmanager
    def _failing_once(self, key: str) -> Iterator[None]:
        """A step that cannot succeed is not run again for each task that would try it."""
        if failure := self.store.load("failures", key, Failure):
            raise BuildFailed(failure.cause, failure.log.encode(), failure.step)
        try:
            yield
        except BuildFailed as error:
            self.store.save("failures", key, Failure(cause=str(error), log=error.text, step=error.step))
            raise

    def _run(
        self, stack: Stack, step: Step, changes: Changes | None, collect: process.Collect | None = None
    ) -> Completed:
        variables = dict(stack.variables) | {
            "PATH": f"{TOOLS}:{stack.variables.get('PATH', f'{PREFIX}/bin:/usr/bin:/bin')}"
        }
        if step.network:
            variables |= proxy.VARIABLES | dict.fromkeys(_TRUST, CA_BUNDLE)
        command = self.bwrap.command(stack.layers, variables)
        command += ["--ro-bind", self.bwrap.reach(self._tools().folder() / TOOLS[1:]), TOOLS]
        if step.cache:
            name = f"{folder_for(stack.project.repo)}-{digest(stack.project.repo)[:8]}"
            cache = self.bwrap.reach(self.layers.shared_folder("caches", name))
            command += (
                ["--overlay-src", cache, "--tmp-overlay", CACHE] if changes else ["--bind", cache, CACHE]
            )
        job = job_for(step, changes)
        return process.run(command, job, payload_for(job, stack.project.tree), collect, proxied=step.network)

    def _tools(self) -> Layer:
        from uv import find_uv_bin

        program = Path(find_uv_bin())
        facts = os.stat(program)

        def make() -> Manifest:
            return {f"{TOOLS[1:]}/uv": self.layers.pool.add(File(program.read_bytes(), "executable"))}

        return self.layers.cached(digest("uv", str(program), facts.st_size, facts.st_mtime), make)
