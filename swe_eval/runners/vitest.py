"""Vitest."""

import re
from collections.abc import Sequence
from dataclasses import replace

from swe_eval.protocols import TestResult
from swe_eval.runners.javascript import JavaScriptRunner
from swe_eval.runners.javascript_runs import Run, Syntax


class VitestRunner(JavaScriptRunner):
    name = "vitest"
    syntax = Syntax(
        program="vitest",
        valued=r"-[crt]|--(config|root|dir|project|workspace|exclude|reporter|outputFile\S*|testNamePattern)",
        dropped=r"-[uw]|--(no-)?(watch|run|coverage\S*|bail|update|ui|changed|reporter|outputFile\S*)",
        name_filter="-t|--testNamePattern",
        by_text=True,
        commands=("run", "watch", "dev"),
    )

    def completed(self, run: Run) -> Run:
        return replace(run, program=(*run.program, "run"))

    def spellings(self, result: TestResult) -> Sequence[str]:
        path, _, titles = result.id.partition("::")
        # In a workspace, it prints a file's path from that file's own package.
        printed = [f"{path[start.end() :]} > {titles}" for start in re.finditer("^|/", path)]
        # Its log parser takes a number at the end of a title for a duration.
        return [*super().spellings(result), *printed, re.sub(r"\s\d+\s*m?s?$", "", printed[0])]
