"""Small made-up repositories, and tasks on them."""

import os
import subprocess
from pathlib import Path

from swe_eval.data.tasks import Task

DAY = "2024-05-06T12:00:00Z"

PYPROJECT = """\
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "tally"
version = "1.0"
classifiers = ["Programming Language :: Python :: 3.11"]

[tool.setuptools]
packages = ["tally"]
"""
BUGGY = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return 2 * a\n"
FIXED = BUGGY.replace("a - b", "a + b")
OLD_TESTS = "import tally\n\n\ndef test_double():\n    assert tally.double(2) == 4\n"
NEW_TESTS = OLD_TESTS + "\n\ndef test_add():\n    assert tally.add(2, 3) == 5\n"


class Repo:
    """Files are given as {path: text or bytes}, with None to delete one."""

    def __init__(self, folder, files, day=DAY):
        self.folder, self.day = Path(folder), day
        self.folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q")
        self.commit(files)

    def git(self, *arguments):
        who = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in
               {"NAME": "Tester", "EMAIL": "tester@example.org", "DATE": self.day}.items()}  # fmt: skip
        variables = os.environ | who | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.check_output(["git", *arguments], cwd=self.folder, env=variables)

    def commit(self, files):
        self._stage(files)
        self.git("commit", "-qm", "A change")
        self.head = self.git("rev-parse", "HEAD").decode().strip()

    def diff(self, files):
        """The patch that gives the last commit these files."""
        self._stage(files)
        patch = self.git("diff", "--cached", "--binary")
        self.git("reset", "-q", "--hard")
        return patch

    def task(self, fix, tests, fail_to_pass, pass_to_pass=(), **fields):
        row = {
            "instance_id": f"{self.folder.name}-1",
            "repo": str(self.folder),
            "base_commit": self.head,
            "patch": self.diff(fix),
            "test_patch": self.diff(tests),
            "FAIL_TO_PASS": list(fail_to_pass),
            "PASS_TO_PASS": list(pass_to_pass),
        }
        return Task.model_validate(row | fields)

    def _stage(self, files):
        for name, content in files.items():
            path = self.folder / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "--all", "--force")


def tally(folder, files=None, tests=NEW_TESTS, **fields):
    """A pytest project whose `add` subtracts, with `files` on top; and the task of fixing that."""
    own = {"pyproject.toml": PYPROJECT, "tally/__init__.py": BUGGY, "tests/test_tally.py": OLD_TESTS}
    repo = Repo(folder, {path: text for path, text in (own | (files or {})).items() if text is not None})
    lists = {
        "fail_to_pass": ["tests/test_tally.py::test_add"],
        "pass_to_pass": ["tests/test_tally.py::test_double"],
    }
    return repo, repo.task({"tally/__init__.py": FIXED}, {"tests/test_tally.py": tests}, **(lists | fields))
