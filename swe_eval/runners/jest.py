"""Jest, from version 20, and the wrappers that take its options."""

import re
from dataclasses import replace

from swe_eval.runners.javascript import JavaScriptRunner
from swe_eval.runners.javascript_runs import Run, Syntax


class JestRunner(JavaScriptRunner):
    name = "jest"
    syntax = Syntax(
        program="jest|react-scripts|craco",
        valued=r"-[ctw]|--(config|rootDir|roots|projects|env|preset|reporters|outputFile|setupFiles\w*|test[A-Z]\w+)"
        r"|--(coverage[A-Z]\w+|collectCoverageFrom|global\w+)",
        dropped=r"-[buo]|--(no-)?(watch\w*|coverage\w*|collectCoverage\w*|bail|updateSnapshot|onlyChanged)"
        r"|--(json|outputFile|reporters|notify|runTestsByPath)",
        name_filter="-t|--testNamePattern",
        by_text=True,
    )

    def completed(self, run: Run) -> Run:
        if run.program[-1] not in ("react-scripts", "craco"):
            return run
        targets = tuple(target for target in run.targets if target != "test")
        return replace(run, program=(*run.program, "test"), targets=targets)

    def target(self, path: str) -> str:
        # Jest takes regular expressions, in which a dot may stand for anything.
        return re.sub(r"^-|[^\w/.-]", ".", path)
