"""What the files of a JavaScript project are: tests, or settings that decide how tests are run."""

import json
import posixpath
import re
from collections.abc import Collection, Iterable
from typing import Any

from swe_eval.data.tasks import Task
from swe_eval.trees import File, Tree, folders_of, text_of

MANIFEST = "package.json"
EXTENSIONS = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx")
SOURCE = r"\.[cm]?[jt]sx?"

CONFIGURATION = (
    r"(jest|vitest|vite|babel)[.-]([\w.-]+[.-])?(config|workspace|projects|setup|preset)(\.[\w.-]+)?"
    r"|\.mocharc(\.\w+)?|mocha\.opts|\.babelrc(\.\w+)?|\.swcrc|node\.config\.json"
)
HOOKS = {
    "installed packages": r"(.*/)?node_modules(/.*)?",
    "a mock": r"(.*/)?__mocks__(/.*)?",
    "a snapshot": r".*\.(snap|snapshot)|(.*/)?__snapshots__(/.*)?",
    "a set-up file": rf"(.*/)?setup-?[Tt]ests{SOURCE}",
}
OWN_TEST_NAME = rf"(.*[._-](test|spec)|test|tests){SOURCE}"

_IN_TESTS = re.compile(rf"(.*/)?({OWN_TEST_NAME}|test-[^/]*{SOURCE}|(__)?(tests?|specs?)(__)?/.*{SOURCE})")
_NOT_RUN = re.compile(r"(.*/)?(_*fixtures?_*|node_modules|__mocks__)/.*|.*\.d\.[cm]?ts")
_DECLARES_TESTS = re.compile(r"(?<![\w.$])(describe|suite|it|test)(\.\w+)*\s*[(`]")
_SETTINGS = ("name", "jest", "mocha", "babel", "nyc")
_TEST_SCRIPT = re.compile(r"(pre|post)?test.*")
_LOADED_FIRST = re.compile(
    r"\b(?:setupFiles\w*|setupTestFrameworkScriptFile|global(?:Setup|Teardown)|testEnvironment|testRunner"
    r"|snapshotSerializers|snapshotResolver|resolver|require|file)[\"']?\s*:\s*"
    r"(\[[^\]]*\]|(?:-\s.*\s*)+|[^,\n]+)|--(?:require|file)[ =](\S+)"
)


def manifest_of(tree: Tree, folder: str = "") -> dict[str, Any]:
    """A package.json; empty if there is none that can be read."""
    return parsed(text_of(tree, posixpath.join(folder, MANIFEST))) or {}


def strings_in(manifest: dict[str, Any], key: str) -> dict[str, str]:
    """A table such as `scripts`, without whatever is not text."""
    table = manifest.get(key)
    return {k: v for k, v in table.items() if isinstance(v, str)} if isinstance(table, dict) else {}


def is_javascript(task: Task, tree: Tree) -> bool:
    """Whether a task's tests are JavaScript's. Many Python projects have a package.json too."""
    if MANIFEST not in tree.paths:
        return False
    for patch in (task.test_patch, task.patch):
        changed = re.findall(rb"(?m)^\+\+\+ .*?\.(py|[cm]?[jt]sx?)\"?\s*$", patch)
        if changed:
            return 2 * changed.count(b"py") < len(changed) and not any(".py::" in id for id in task.listed)
    python = sum(path.endswith(".py") for path in tree.paths)
    if python and any(name in tree.paths for name in ("setup.py", "pyproject.toml")):
        return False
    return sum(path.endswith(EXTENSIONS) for path in tree.paths) > python


def looks_like_tests(path: str) -> bool:
    return bool(_IN_TESTS.fullmatch(path)) and not _NOT_RUN.fullmatch(path)


def declares_tests(tree: Tree, path: str) -> bool:
    return path.endswith(EXTENSIONS) and bool(_DECLARES_TESTS.search(text_of(tree, path)))


def hook(path: str, tests: Iterable[str]) -> str | None:
    """What a file is, if a runner would load it for these tests unasked.

    Configuration counts only above a test. Elsewhere it is the project's source, such as a template.
    """
    if what := next((what for what, pattern in HOOKS.items() if re.fullmatch(pattern, path)), None):
        return what
    folder, _, name = path.rpartition("/")
    if re.fullmatch(CONFIGURATION, name) and (not folder or any(folder in folders_of(t) for t in tests)):
        return "runner configuration"
    return None


def is_own_test(path: str) -> bool:
    """Whether a file is a test by its name alone, wherever it lies."""
    return bool(re.fullmatch(OWN_TEST_NAME, path.rpartition("/")[2]))


def setup_files(tree: Tree, folder: str, named: Iterable[str]) -> list[str]:
    """The files that a runner loads before the tests: those `named`, and those in the settings of both."""
    manifest = manifest_of(tree, folder)
    usual = re.compile(rf"{re.escape(posixpath.join(folder, ''))}(test/)?({CONFIGURATION})")
    direct = [path for name in named for path in _resolved(name, folder, tree.paths)]
    settings = [json.dumps([manifest.get("jest"), manifest.get("mocha")])]
    settings += [text_of(tree, path) for path in (*direct, *filter(usual.fullmatch, tree.paths))]
    values = [a or b for text in settings for a, b in _LOADED_FIRST.findall(text)]
    names = [
        name for value in values for name in re.findall(r"[\w./<>@-]+", value) if "." in name or "/" in name
    ]
    return sorted({*direct, *(path for name in names for path in _resolved(name, folder, tree.paths))})


def with_test_settings(file: File | None, reference: File | None) -> File | None:
    """A package.json with the test settings of `reference`; `reference` itself if it cannot be read."""
    own = parsed(file.content.decode("utf-8-sig", errors="replace")) if file and file.kind != "link" else None
    if file is None or own is None:
        return reference if reference else file
    if reference is None:
        # A new package may have any name. Its scripts are never run.
        wanted = {"name": own["name"], "scripts": own.get("scripts")} if "name" in own else {}
    else:
        wanted = parsed(reference.content.decode("utf-8-sig", errors="replace")) or {}
    if _test_settings(own) == _test_settings(wanted):
        return file
    settings, test_scripts = _test_settings(wanted)
    scripts = {
        name: text for name, text in strings_in(own, "scripts").items() if not _TEST_SCRIPT.fullmatch(name)
    }
    kept = {key: value for key, value in own.items() if key not in _SETTINGS}
    merged = kept | settings | {"scripts": scripts | test_scripts}
    return reference if merged == {"scripts": {}} | wanted else File(json.dumps(merged, indent=2).encode())


def _test_settings(manifest: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    scripts = strings_in(manifest, "scripts")
    return (
        {key: manifest[key] for key in _SETTINGS if key in manifest},
        {name: text for name, text in scripts.items() if _TEST_SCRIPT.fullmatch(name)},
    )


def parsed(text: str) -> dict[str, Any] | None:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None


def _resolved(name: str, folder: str, paths: Collection[str]) -> list[str]:
    """The file that `require` finds for a name, with those that a patch could put ahead of it."""
    stem = posixpath.normpath(posixpath.join(folder, name.removeprefix("<rootDir>/")))
    if stem in paths:
        return [stem]
    candidates = [stem + index + extension for index in ("", "/index") for extension in EXTENSIONS]
    found = next((number for number, path in enumerate(candidates) if path in paths), None)
    return [] if found is None else [stem, *candidates[: found + 1]]
