"""Any test command that leaves JUnit XML. A spec gives the command and the path."""

import re
import shlex
from collections.abc import Mapping, Sequence

from swe_eval.data.tasks import Task
from swe_eval.errors import InputError
from swe_eval.protocols import JOB_FOLDER, TestCommand, TestResult, TestSettings
from swe_eval.trees import Tree

# An environment may have no interpreter, so the files go to the grader as they are.
_SCRIPT = """\
word=$(sed -E 's/.*"word": "([^"]*)".*/\\1/' {folder}/plan.json); rm {folder}/plan.json
shopt -s globstar; IFS=; reports={reports}
rm -f -- $reports
bash -c {command} 3>&-; status=$?
for report in $reports; do
  if [ -f "$report" ]; then printf '\\n%s{{"junit": "%s"}}\\n' "$word" "$(base64 -w0 < "$report")"
  else printf '\\n%s{{"problem": "junit", "detail": "error: the tests left no JUnit XML"}}\\n' "$word"; fi
done >&3
exit $status"""


class JUnitRunner:
    """A test's id is `classname::name`, or its name alone where it has no class."""

    def claim(self, task: Task, tree: Tree) -> int:
        return 0

    def command(self, task: Task, tree: Tree, changed: Sequence[str], settings: TestSettings) -> TestCommand:
        if not (settings.command and settings.junit):
            raise InputError("The junit runner needs both 'command' and 'junit' under [test] in the spec.")
        shown = " ".join([settings.command, *map(shlex.quote, settings.arguments)])
        is_folder = settings.junit.endswith("/")
        reports = shlex.quote(settings.junit + "**/*.xml" * is_folder)
        probed = _SCRIPT.format(folder=JOB_FOLDER, reports=reports, command=shlex.quote(shown))
        return TestCommand(runner="junit", shown=shown, probed=probed, files=list(changed))

    def probe_files(self) -> Mapping[str, bytes]:
        return {}

    def spellings(self, result: TestResult) -> Sequence[str]:
        owner = result.id.removesuffix(result.title).removesuffix("::")
        return [result.title, *(f"{owner}{between}{result.title}" for between in (".", "#", " ", " > "))]

    def loosen(self, name: str) -> str:
        return re.sub(r"\(\)$", "", " ".join(name.split()))

    def is_artefact(self, listed: str, tree: Tree, log: str) -> bool:
        return False
