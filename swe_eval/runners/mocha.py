"""Mocha."""

from collections.abc import Sequence

from swe_eval.protocols import TestResult
from swe_eval.runners.javascript import JavaScriptRunner
from swe_eval.runners.javascript_runs import Syntax


class MochaRunner(JavaScriptRunner):
    name = "mocha"
    syntax = Syntax(
        program="_?mocha|ts-mocha",
        valued=r"-[fgnprORu]|--(require|file|config|opts|package|ignore|exclude|extension|compilers|loader|import)"
        r"|--(f?grep|node-option|reporter(-options?)?|watch-\w+|experimental-loader)",
        dropped=r"-[bwG]|--(bail|watch\S*|growl|forbid-only|no-exit)",
        name_filter="-g|--grep",
    )

    def spellings(self, result: TestResult) -> Sequence[str]:
        parts = [part.strip() for part in result.title.split("\n")]
        in_tap = result.title.replace("\n", " ").replace("#", "").strip()
        return [*super().spellings(result), in_tap, ".".join(parts[-2:])]
