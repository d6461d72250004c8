"""npm, pnpm and the two yarns: which one a project uses, and how each installs."""

import re
from dataclasses import dataclass

from swe_eval.runners.javascript_files import manifest_of
from swe_eval.trees import Tree, text_of


@dataclass(frozen=True)
class Manager:
    name: str
    package: str
    """What supplies it. Node brings npm along."""
    lock_file: str
    install: str
    """Installs exactly what the lock file says, or fails."""
    update: str
    """Brings the lock file in line with the manifests, changing as little as it can."""
    without_scripts: str = "--ignore-scripts"


NPM = Manager(
    "npm",
    "",
    "package-lock.json",
    "npm ci",
    "npm install --package-lock-only --ignore-scripts --before {day}T23:59:59Z",
)
PNPM = Manager(
    "pnpm",
    "pnpm",
    "pnpm-lock.yaml",
    "pnpm install --frozen-lockfile",
    "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
)
YARN = Manager(
    "yarn",
    "yarn",
    "yarn.lock",
    "yarn install --frozen-lockfile --ignore-engines --non-interactive",
    "yarn install --ignore-engines --ignore-scripts --non-interactive",
)
BERRY = Manager(
    "berry",
    "@yarnpkg/cli-dist",
    "yarn.lock",
    "yarn install --immutable",
    "YARN_ENABLE_SCRIPTS=0 YARN_ENABLE_IMMUTABLE_INSTALLS=0 yarn install",
    "",
)
MANAGERS = {manager.name: manager for manager in (NPM, PNPM, YARN, BERRY)}

_PNPM_FOR_FORMAT = {"5.1": "5", "5.2": "5", "5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8"}
_BERRY_FOR_FORMAT = {"4": "2", "5": "3", "6": "3"}


def manager_of(tree: Tree) -> tuple[Manager, str]:
    """The project's package manager, and the versions of it that will do."""
    declared = re.match(r"(npm|pnpm|yarn)@(\d+\.\d+\.\d+)", str(manifest_of(tree).get("packageManager")))
    name, version = declared.groups() if declared else ("", "")
    present = [each.name for each in (PNPM, NPM, YARN) if each.lock_file in tree.paths]
    if name not in present:
        name, version = (
            (present[0] if present else "pnpm" if "pnpm-workspace.yaml" in tree.paths else "npm"),
            "",
        )
    head = text_of(tree, MANAGERS[name].lock_file)[:1000]
    if name == "pnpm":
        found = re.search(r"lockfileVersion: '?([\d.]+)", head)
        return PNPM, version or _PNPM_FOR_FORMAT.get(found[1] if found else "", "*")
    if name == "yarn" and (found := re.search(r"__metadata:\s+version: (\d+)", head)):
        # Its first releases were not published as a package.
        return BERRY, (not version.startswith("2.") and version) or _BERRY_FOR_FORMAT.get(found[1], "*")
    return (YARN, "1") if name == "yarn" else (NPM, "")
