"""The official evaluation script: whole for a published image, and in parts for a built environment."""

import re
import shlex

from swe_eval.data.tasks import Task
from swe_eval.errors import Ungradable
from swe_eval.official.applying import Afterwards
from swe_eval.official.logs import END, EXIT_CODE, START
from swe_eval.official.parsers import python
from swe_eval.official.table import parser_of_repository
from swe_eval.records import printable

_NOT_TESTS = (".json", ".png", "csv", ".txt", ".md", ".jpg", ".jpeg", ".pkl", ".yml", ".yaml", ".toml")
_KEEP_STATUS, _SHOW_STATUS = "tests_exited=$?", f'echo "{EXIT_CODE}: $tests_exited"'


def image_script(task: Task) -> str:
    """The row's own script, made to print its test command's exit status."""
    if not task.eval_script:
        raise Ungradable("on an image the official rules run the row's 'eval_script', and it has none")
    lines = task.eval_script.strip().split("\n")
    end = next((number for number, line in enumerate(lines) if END in line), None)
    if end is not None:
        lines[end : end + 1] = [_KEEP_STATUS, lines[end], _SHOW_STATUS]
    return "\n".join(["set -uxo pipefail", *lines, ""])


def with_markers(command: str) -> str:
    lines = ["exec 3>&-", "set -o pipefail", f"echo '{START}'", command, _KEEP_STATUS, f"echo '{END}'"]
    return "\n".join([*lines, _SHOW_STATUS])


def test_files_reset(task: Task) -> Afterwards:
    """One `git checkout` of all the test patch's files. If any of them is new, it fails and resets nothing."""
    before_tests = (task.eval_script or "").partition("\ngit apply")[0]
    own = re.findall(r"^(?:git checkout|rm -f) .*", before_tests, re.MULTILINE)
    script = re.sub(r"(?<=git checkout )[0-9a-f]{7,64}\b", "base", "\n".join(own))
    return Afterwards(script or shlex.join(["git", "checkout", "base", *_patched(task)]), task.test_patch)


def test_command(task: Task) -> str | None:
    """The command in the row's script, or the one that v5 gave this v4 row. None for any other task."""
    if task.script_command:
        # The images make tox call pytest in the current environment, with -rA.
        return re.sub(r"^tox --current-env .*? --(?= |$)", "pytest -rA", task.script_command)
    if (parser := parser_of_repository(task)) is None:
        return None
    targets = [path for path in _patched(task) if not path.endswith(_NOT_TESTS)]
    if parser is python.django:
        targets = [path.removesuffix(".py").removeprefix("tests/").replace("/", ".") for path in targets]
        more = "" if task.version == "1.9" else " --settings=test_sqlite --parallel 1"
        start = f"./tests/runtests.py --verbosity 2{more}"
    elif parser is python.sympy:
        start = "PYTHONWARNINGS='ignore::UserWarning,ignore::SyntaxWarning' bin/test -C --verbose"
    elif parser is python.seaborn:
        start = "pytest --no-header -rA"
    elif task.repo.endswith("astropy") and (task.version or "").startswith(("0.", "1.")):
        start = "pytest -rA -vv -o console_output_style=classic --tb=no"
    else:
        start = "pytest -rA"
    return f"{start} {shlex.join(targets)}".rstrip()


def _patched(task: Task) -> list[str]:
    return re.findall(r"^diff --git a/.* b/(.*)", printable(task.test_patch), re.MULTILINE)
