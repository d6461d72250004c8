"""From a plan to a lock: Node, the package manager, and a lock file that suits the manifests."""

import json
import re
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from swe_eval.runners.javascript_files import MANIFEST, parsed, strings_in
from swe_eval.trees import Changed, Tree
from swe_eval_envs import conda
from swe_eval_envs.javascript import building, install_files, recipes
from swe_eval_envs.javascript.managers import NPM, PNPM, Manager, manager_of
from swe_eval_envs.protocols import Site
from swe_eval_envs.recipe import BuildFailed, Lock

_FOR_NATIVE_MODULES = ("cxx-compiler", "make", "python=3.10")
"""node-gyp runs on Python, and its older versions on none later."""


@dataclass(frozen=True)
class Plan:
    """The choices that a search varies."""

    node: str
    why: str = field(compare=False)
    versions: Literal["locked", "updated", "of_the_day"] = "locked"
    """The project's lock file as it is, the same brought in line with the manifests, or npm's own choice."""
    lenient: bool = False
    """Whether npm overlooks peer dependencies that conflict, as it did before version 7."""
    scripts: bool = False
    compilers: bool = False
    build: bool = False
    why_built: str = field(default="", compare=False)
    packages: tuple[str, ...] = ()


class Locker:
    def __init__(self, site: Site) -> None:
        self.site, self.day = site, site.spec.date or site.project.checkout.day
        self.tree: Tree = Changed(site.project.tree, site.project.fixed)
        self.manager, self._manager_versions = manager_of(self.tree)
        self.own_lock_file = install_files.own_lock_file(self.tree, self.manager)

    def lock(self, plan: Plan) -> Lock:
        site, platform = self.site, self.site.workshop.platform
        manager = NPM if plan.versions == "of_the_day" else self.manager
        programs = [f"nodejs={plan.node}", *_FOR_NATIVE_MODULES * plan.compilers, *site.spec.conda]
        pins = conda.resolve(site.store, programs, platform)
        lock = Lock(
            language="javascript",
            summary="",
            platform=platform,
            conda=pins,
            options={"manager": manager.name},
        )
        if manager.package:
            lock = lock.model_copy(update={"tools": [self._pinned_manager(lock)]})
        files = self._files(lock, plan, manager)
        options = {
            "scripts": "yes" * plan.scripts,
            "patch": building.patch_command(self.tree),
            "build": building.build_command(self.tree, "pnpm" if manager is PNPM else "npm")
            if plan.build
            else "",
            **{recipes.FILE + path: text for path, text in files.items()},
        }
        node, tool = conda.version_in(pins, "nodejs"), "".join(lock.tools) or "npm"
        source = {
            "locked": f"from {manager.lock_file}",
            "updated": f"from {manager.lock_file}, updated to suit {MANIFEST}",
            "of_the_day": f"as of {self.day}",
        }[plan.versions if self.own_lock_file else "of_the_day"]
        reasons = [
            f"Node {node}: {plan.why}",
            f"packages {source}, by {tool}",
            *(f"{name}: the test script calls it" for name in plan.packages),
            *["packages run their install scripts: a failure asked for it"] * plan.scripts,
            *[f"built by `{'; '.join(options['build'].splitlines())}`: {plan.why_built}"]
            * bool(options["build"]),
        ]
        return lock.model_copy(
            update={
                "summary": f"Node {node}, packages {source}",
                "options": lock.options | {key: value for key, value in options.items() if value},
                "reasons": reasons,
            }
        )

    def _files(self, lock: Lock, plan: Plan, manager: Manager) -> dict[str, str]:
        files = install_files.manifests(self.tree, manager, [*plan.packages, *self.site.spec.packages])
        if plan.lenient and manager is NPM:
            files[".npmrc"] = files.get(".npmrc", "") + "legacy-peer-deps=true\n"
        if self.own_lock_file and plan.versions != "of_the_day":
            files[manager.lock_file] = install_files.portable(self.own_lock_file, manager)
        if plan.versions != "locked" or not self.own_lock_file:
            files[manager.lock_file] = self._resolved(lock, manager, files, self.day)
        return files

    def _resolved(self, lock: Lock, manager: Manager, files: dict[str, str], day: date) -> str:
        command = f"{manager.update.format(day=day)}\ncat {manager.lock_file} >&3"
        step = recipes.step_among(files, manager, "resolve the packages", command)
        return install_files.portable(
            self.site.workshop.ask(self.site.project, recipes.with_manager(lock), step), manager
        )

    def _pinned_manager(self, lock: Lock) -> str:
        name, versions = self.manager.package, self._manager_versions
        if not re.fullmatch(r"\d+\.\d+\.\d+", versions):
            # A major version's last release reads all of its lock files. Without one, the day decides.
            day = self.day if versions == "*" else date.today().replace(day=1)
            files = {MANIFEST: json.dumps({"dependencies": {name: versions}})}
            resolved = parsed(self._resolved(lock, NPM, files, day)) or {}
            entries = {**resolved.get("dependencies", {}), **resolved.get("packages", {})}
            versions = strings_in(entries, name if name in entries else f"node_modules/{name}").get(
                "version", ""
            )
        if not versions:
            raise BuildFailed(f"cannot find a version of {name} that reads {self.manager.lock_file}")
        return f"{name}@{versions}"
