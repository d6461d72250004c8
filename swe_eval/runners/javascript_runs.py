"""How a project calls one test runner: with which options, on which files, from which folder."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from swe_eval.runners.javascript_files import MANIFEST, looks_like_tests, manifest_of, strings_in
from swe_eval.runners.javascript_scripts import Call, calls_of_script, glob_pattern, joined
from swe_eval.trees import Tree, folders_of, text_of

_WRAPPERS = ("npx", "nyc", "c8", "istanbul", "timeout", "dotenv", "xvfb-run", "node", "babel-node")
_OTHER_TEST_SCRIPT = re.compile(
    r"(?!.*(watch|e2e|browser|debug|update|bench))(test.*|unit|specs?|jest|mocha|vitest)"
)


@dataclass(frozen=True)
class Syntax:
    """A runner's command line. Each text is a regular expression for a whole word."""

    program: str
    valued: str
    """Options that take the next word, even if it is a path."""
    dropped: str
    """Options that watch, measure coverage, stop early, write snapshots or choose a reporter."""
    name_filter: str
    """Options whose value is a regular expression for the names of tests."""
    needs: str = ".*"
    """A word without which the program is no test runner."""
    by_text: bool = False
    """Whether it selects files by a part of their path."""
    commands: tuple[str, ...] = ()
    """Words that say what to do, and so select no file."""


@dataclass(frozen=True)
class Run:
    program: tuple[str, ...]
    options: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    folder: str = ""
    variables: tuple[tuple[str, str], ...] = ()

    def covers(self, path: str, syntax: Syntax) -> bool:
        if self.folder and not path.startswith(f"{self.folder}/"):
            return False
        for target in self.targets:
            whole = joined(self.folder, target)
            named = whole in ("", *folders_of(path)) or glob_pattern(whole).fullmatch(path)
            if named or (syntax.by_text and target.strip("^$") in path):
                return True
        return not self.targets


def runs_among(calls: Sequence[Call], syntax: Syntax, tree: Tree) -> list[Run]:
    return list(dict.fromkeys(run for call in calls if (run := _run_of(call, syntax, tree))))


def own_runs(tree: Tree, syntax: Syntax) -> tuple[list[Run], bool]:
    """The project's own calls of a runner, and whether they are those of `npm test`."""
    if runs := runs_among(calls_of_script(tree, "test"), syntax, tree):
        return runs, True
    for name in filter(_OTHER_TEST_SCRIPT.fullmatch, strings_in(manifest_of(tree), "scripts")):
        if runs := runs_among(calls_of_script(tree, name), syntax, tree):
            return runs, False
    # The root of a workspace often leaves the tests to each of its packages.
    packages = [path for path in tree.paths if path.endswith(f"/{MANIFEST}")]
    folders = sorted(path.rpartition("/")[0] for path in packages if not _is_sample(path))
    calls = [call for folder in folders for call in calls_of_script(tree, "test", folder)]
    return runs_among(calls, syntax, tree), False


def _is_sample(manifest: str) -> bool:
    return looks_like_tests(f"{manifest}.js") or bool(
        re.search(r"(^|/)(examples?|templates?|_*fixtures?_*|node_modules)/", manifest)
    )


def _run_of(call: Call, syntax: Syntax, tree: Tree) -> Run | None:
    words, first = call.words, call.words[0].rpartition("/")[2]
    names = [re.sub(r"\.[cm]?js$", "", word.rpartition("/")[2]) for word in words]
    at = next((at for at, name in enumerate(names) if re.fullmatch(syntax.program, name)), None)
    if at is None or (at and first not in _WRAPPERS):
        return None
    if not any(re.fullmatch(syntax.needs, word) for word in words[at:]):
        return None
    keeps_wrapper = first.endswith("node") or (first == "nyc" and _nyc_loads_modules(call, at, tree))
    own = [(name, value) for name, equals, value in (word.partition("=") for word in words[:at]) if equals]
    variables = (*call.variables, *(pair for pair in own if pair[0].isidentifier()))
    options, targets = _split([word for word in words[at + 1 :] if word != "--"], call.folder, syntax, tree)
    return Run(words[0 if keeps_wrapper else at : at + 1], options, targets, call.folder, variables)


def _nyc_loads_modules(call: Call, at: int, tree: Tree) -> bool:
    """Such as a compiler, without which the tests would not run."""
    files = [text_of(tree, joined(call.folder, f".nycrc{end}")) for end in ("", ".json", ".yml", ".yaml")]
    return "require" in json.dumps([call.words[:at], manifest_of(tree, call.folder).get("nyc"), files])


def _split(
    words: list[str], folder: str, syntax: Syntax, tree: Tree
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The options that are kept, and the words that select tests."""
    options: list[str] = []
    targets: list[str] = []
    while words:
        word = words.pop(0)
        if not word.startswith("-"):
            targets += [word] * (word not in syntax.commands)
            continue
        name, equals, _ = word.partition("=")
        dropped, group = re.fullmatch(syntax.dropped, name), [word]
        if words and not equals and not words[0].startswith("-") and words[0] not in syntax.commands:
            is_value = re.fullmatch(syntax.valued, name) or re.fullmatch(r"true|false|\d+", words[0])
            if is_value or not (dropped or _is_path(words[0], folder, tree)):
                group.append(words.pop(0))
        options += [] if dropped else group
    return tuple(options), tuple(targets)


def _is_path(word: str, folder: str, tree: Tree) -> bool:
    path = joined(folder, word)
    return bool(re.search(r"[/*.]", word)) or any(each.startswith(f"{path}/") for each in tree.paths)
