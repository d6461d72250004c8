"""Node's own runner, `node --test`, from Node 18.15."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from swe_eval.protocols import TestResult
from swe_eval.runners.javascript import JavaScriptRunner
from swe_eval.runners.javascript_files import EXTENSIONS, looks_like_tests
from swe_eval.runners.javascript_runs import Run, Syntax
from swe_eval.runners.javascript_scripts import glob_pattern, joined
from swe_eval.trees import Tree, text_of

_FOUND_UNASKED = re.compile(
    r"(?!(.*/)?(node_modules/|\.))(.*/)?(test/.*|test(-[^/]*)?|[^/]*[._-]test)\.[cm]?[jt]s"
)
_FILES_SAMPLED = 5


class NodeRunner(JavaScriptRunner):
    name = "node"
    syntax = Syntax(
        program="node|tsx",
        valued=r"-[rC]|--(require|import|(experimental-)?loader|env-file\S*|test-(reporter\S*|\w+-pattern|coverage\S*))",
        dropped=r"--(test|watch\S*|(experimental-)?test-coverage\S*|test-reporter\S*|test-update-snapshots)",
        name_filter="--test-name-pattern",
        needs="--test",
    )

    def is_used(self, tree: Tree) -> bool:
        sample = islice(filter(looks_like_tests, tree.paths), _FILES_SAMPLED)
        return any("node:test" in text_of(tree, path) for path in sample)

    def completed(self, run: Run) -> Run:
        return replace(run, options=("--test", *run.options))

    def parts(self, run: Run, tree: Tree) -> list[Run]:
        """One run for each file, since Node's events name only the file that called `test`, maybe a helper."""
        files = [file for target in run.targets or (".",) for file in _files(target, run.folder, tree)]
        return [replace(run, targets=(self.target(file),)) for file in dict.fromkeys(files)] or [run]

    def spellings(self, result: TestResult) -> Sequence[str]:
        in_tap = result.title.rpartition("\n")[2].replace("\\", "\\\\").replace("#", "\\#")
        return [*super().spellings(result), f"- {in_tap}".strip()]


def _files(target: str, folder: str, tree: Tree) -> list[str]:
    whole = joined(folder, target)
    if whole in tree.paths:
        return [target]
    pattern, inside = glob_pattern(whole), posixpath.join(whole, "")
    found = [
        path
        for path in tree.paths
        if path.endswith(EXTENSIONS)
        and (pattern.fullmatch(path) or (path.startswith(inside) and _FOUND_UNASKED.fullmatch(path)))
    ]
    # What the tree lacks may be built.
    return sorted(posixpath.relpath(f"/{path}", f"/{folder}") for path in found) or [target] * (target != ".")
