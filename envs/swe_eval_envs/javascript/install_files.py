"""The few files that decide what is installed, cut down so that most commits have the same ones."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from swe_eval.runners.javascript_files import MANIFEST, manifest_of, parsed, strings_in
from swe_eval.runners.javascript_scripts import glob_pattern
from swe_eval.trees import Tree, text_of
from swe_eval_envs.javascript.managers import BERRY, NPM, PNPM, Manager
from swe_eval_envs.javascript.recipes import REGISTRY

DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies")
_INSTALL_KEYS = (
    *DEPENDENCIES,
    *("name", "private", "workspaces", "peerDependencies", "peerDependenciesMeta", "dependenciesMeta"),
    *("overrides", "resolutions", "pnpm", "installConfig", "bin", "allowScripts"),
)
_TARBALL = re.compile(r"https?://[^\s\"',}]*?(?=/(?:@[\w.-]+(?:/|%2[fF]))?[\w.-]+/-/[^\s\"']+\.tgz)")
_PRIVATE_SETTING = re.compile(r"(?i)registr|auth|token|password|proxy|cafile|cache|store-?dir|prefix|^//")
_UNWANTED_SETTING = re.compile(r"(?i)package-?lock|engine-?strict|node-?version|release-?age|trust-?policy")
_BERRY_SETTING = re.compile(
    r"packageExtensions|compressionLevel|catalogs?|nm[A-Z]\w+|enableTransparentWorkspaces"
)


def manifests(tree: Tree, manager: Manager, extra: Sequence[str] = ()) -> dict[str, str]:
    """Each package's manifest, and the manager's settings. `extra` holds more packages, as `name@versions`."""
    root = manifest_of(tree)
    for package in extra:
        name, versions = re.findall(r"(?s)(.[^@]*)@?(.*)", package)[0]
        table = next((key for key in DEPENDENCIES if name in strings_in(root, key)), "devDependencies")
        root[table] = strings_in(root, table) | {name: versions or "*"}
    members = sorted(set(_members(tree, root)) - {".", ""})
    # Only another package of the same tree can ask for the root's version.
    files = {MANIFEST: _cut(root, ("version",) if members else ())}
    files |= {f"{folder}/{MANIFEST}": _cut(manifest_of(tree, folder), ("version",)) for folder in members}
    settings = [line.strip() for line in text_of(tree, ".npmrc").splitlines() if re.match(r"\s*[\w@/]", line)]
    files[".npmrc"] = "".join(f"{line}\n" for line in settings if _is_wanted(line.partition("=")[0]))
    if manager is PNPM:
        workspace = {
            key: value for key, value in _yaml(tree, "pnpm-workspace.yaml").items() if _is_wanted(key)
        }
        files["pnpm-workspace.yaml"] = yaml.safe_dump(workspace, sort_keys=False) if workspace else ""
        files[".pnpmfile.cjs"] = _exact_text(tree, ".pnpmfile.cjs")
    if manager is BERRY:
        kept = {
            key: value for key, value in _yaml(tree, ".yarnrc.yml").items() if _BERRY_SETTING.fullmatch(key)
        }
        files[".yarnrc.yml"] = yaml.safe_dump(kept) if kept else ""
    named = "\n".join(files.values())
    patches = [path for path in tree.paths if path.endswith((".patch", ".diff")) and path in named]
    files |= {path: _exact_text(tree, path) for path in patches}
    return {path: text for path, text in files.items() if text}


def own_lock_file(tree: Tree, manager: Manager) -> str:
    return text_of(tree, manager.lock_file) or (
        text_of(tree, "npm-shrinkwrap.json") if manager is NPM else ""
    )


def portable(lock_file: str, manager: Manager) -> str:
    """A lock file that names no registry, nor the project's own version. Its checksums stay."""
    if manager is NPM and (document := parsed(lock_file)):
        document.pop("version", None)
        if isinstance(packages := document.get("packages"), dict) and isinstance(packages.get(""), dict):
            packages[""].pop("version", None)
        lock_file = json.dumps(document, indent=1)
    return _TARBALL.sub(REGISTRY, lock_file)


def _members(tree: Tree, root: dict[str, Any]) -> Iterator[str]:
    """The folders of workspaces, and of packages that are named by their path."""
    listed = root.get("workspaces")
    globs = _yaml(tree, "pnpm-workspace.yaml").get("packages") or (
        listed.get("packages") if isinstance(listed, dict) else listed
    )
    patterns = [
        (glob.startswith("!"), glob_pattern(posixpath.normpath(glob.lstrip("!"))))
        for glob in (map(str, globs) if isinstance(globs, list) else ())
    ]
    folders = {path.rpartition("/")[0] for path in tree.paths if path.endswith(f"/{MANIFEST}")}
    for folder in ["", *sorted(folders)]:
        excluded = [
            negated
            for negated, pattern in patterns
            if pattern.fullmatch(folder) or (negated and pattern.fullmatch(f"{folder}/"))
        ]
        if not folder or (excluded and not any(excluded)):
            yield folder
            manifest = manifest_of(tree, folder)
            for versions in (value for key in DEPENDENCIES for value in strings_in(manifest, key).values()):
                if local := re.fullmatch(r"(?:file:|link:|portal:|(?=\.))(.+)", versions):
                    yield from {posixpath.normpath(posixpath.join(folder, local[1]))} & folders


def _cut(manifest: dict[str, Any], more: Sequence[str]) -> str:
    return (
        json.dumps(
            {key: value for key, value in manifest.items() if key in (*_INSTALL_KEYS, *more)}, indent=2
        )
        + "\n"
    )


def _is_wanted(setting: str) -> bool:
    return not (_PRIVATE_SETTING.search(setting) or _UNWANTED_SETTING.search(setting))


def _exact_text(tree: Tree, path: str) -> str:
    file = tree.get(path)
    return file.content.decode(errors="replace") if file else ""


def _yaml(tree: Tree, path: str) -> dict[str, Any]:
    try:
        document = yaml.safe_load(text_of(tree, path))
    except (yaml.YAMLError, ValueError, RecursionError):
        return {}
    return {str(key): value for key, value in document.items()} if isinstance(document, dict) else {}
