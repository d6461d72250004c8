"""What the command line of pip, uv, Poetry or PDM installs."""

import re
from collections.abc import Iterator, Sequence

from swe_eval.trees import Tree
from swe_eval_envs.python.requirements import lines_of
from swe_eval_envs.python.sources.needs import ALL_EXTRAS, extras
from swe_eval_envs.python.sources.pyproject import group

_OTHER_OPTION_WITH_VALUE = re.compile(
    r"-[cfipt]|--([\w-]+-(url|links|binary|strategy|bar|dir|host|version|newer|settings?)"
    r"|python|target|prefix|root|constraints?|resolution|prerelease|index|timeout|retries)"
)
_GROUP_OPTIONS = ("--group", "--only-group", "--with", "--only", "-G", "-dG")
_EXTRA_OPTIONS = ("--extra", "--extras", "-E", "-G")


def installed_by_pip(words: Sequence[str], tree: Tree) -> Iterator[str]:
    """The requirements in the arguments of `pip install`."""
    for option, word in _with_options(words):
        if option in ("-r", "--requirement", "--requirements"):
            yield from lines_of(tree, word)
        elif option == "--group":
            yield from group(tree, word.rpartition(":")[2])
        elif option == "--extra":
            yield from extras([word])
        elif not _OTHER_OPTION_WITH_VALUE.fullmatch(option):
            yield word


def installed_by_manager(words: Sequence[str], tree: Tree) -> Iterator[str]:
    """The groups and extras that `uv sync`, `uv run`, `poetry install` or `pdm install` selects."""
    for option, word in _with_options(words):
        names = re.split(r"[,\s]+", word)
        if option in _GROUP_OPTIONS:
            yield from (line for name in names for line in group(tree, name))
        if option in _EXTRA_OPTIONS:
            yield from extras(ALL_EXTRAS if name == ":all" else name for name in names)
        if word == "--all-extras":
            yield from extras([ALL_EXTRAS])


def _with_options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each word with the one before it, where `--option=value` and `-rvalue` count as two."""
    split: list[str] = []
    for word in words:
        joined = re.fullmatch(r"(--[\w-]+)=(.*)|(-[rGE])\s*(.+)", word)
        split += filter(None, joined.groups()) if joined else [word]
    return zip(["", *split], split, strict=False)
