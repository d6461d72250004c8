"""Running git."""

import os
import re
import subprocess
from pathlib import Path

from swe_eval.errors import PassingFault, SetupError

_LOCATING_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


class GitError(Exception):
    pass


def offline_variables() -> dict[str, str]:
    """An environment in which git ignores the user's settings, and never fetches what a clone lacks."""
    return {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ALLOW_PROTOCOL": "",
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_NO_REPLACE_OBJECTS": "1",
        "GIT_OPTIONAL_LOCKS": "0",
        "LC_ALL": "C",
    }


def online_variables() -> dict[str, str]:
    """The user's own settings, which hold their credentials and proxies."""
    inherited = {name: value for name, value in os.environ.items() if name not in _LOCATING_VARIABLES}
    return inherited | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}


def git(*arguments: str | Path, cwd: Path | None = None, stdin: bytes = b"", online: bool = False) -> bytes:
    variables = online_variables() if online else offline_variables()
    if cwd:
        variables["GIT_CEILING_DIRECTORIES"] = str(cwd.resolve().parent)
    try:
        done = subprocess.run(["git", *arguments], cwd=cwd, input=stdin, env=variables, capture_output=True)
    except FileNotFoundError:
        raise SetupError("git is not installed. Install it with your system's package manager.") from None
    # Ctrl-C reaches git too, and its silence must not be remembered as an answer.
    if done.returncode < 0:
        raise PassingFault(f"git was stopped by signal {-done.returncode}.")
    if done.returncode:
        raise GitError(without_credentials(done.stderr.decode(errors="replace").strip()))
    return done.stdout


def without_credentials(text: str) -> str:
    """Text whose URLs have lost their user names and passwords."""
    # People paste passwords without escaping them, so one may hold an @ or a slash.
    return re.sub(r"(?<=://)(?:[^/\s:@\[]*:(?!\d+/)\S*@|[^/\s]+@)", "", text)
