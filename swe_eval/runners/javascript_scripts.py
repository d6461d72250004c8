"""The programs that a package's scripts come down to, found by reading and never by running them."""

import fnmatch
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from swe_eval.protocols import TREE
from swe_eval.runners.javascript_files import looks_like_tests, manifest_of, strings_in
from swe_eval.trees import Tree, folders_of

_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_SEVERAL = ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently")
_WITH_A_FOLDER = ("--prefix", "--cwd", "-C", "--dir")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_FOUND_FILES = "\x01"
_MOST_CALLS = 500


@dataclass(frozen=True)
class Call:
    """One simple command."""

    words: tuple[str, ...]
    folder: str = ""
    variables: tuple[tuple[str, str], ...] = ()
    scripts: tuple[str, ...] = ()
    """The scripts that lead to it, outermost first."""


def calls_of_script(tree: Tree, name: str, folder: str = "") -> list[Call]:
    return calls_in(tree, shlex.join(["npm", "run", name]), folder)


def calls_in(tree: Tree, command: str, folder: str = "") -> list[Call]:
    """What a shell command runs, in order, with each call of a script replaced by that script's own."""
    calls = _calls(tree, command, Call((), folder))
    return [call for _, call in zip(range(_MOST_CALLS), calls, strict=False)]


def glob_pattern(glob: str, *, deep: bool = True) -> re.Pattern[str]:
    """Matches whole paths. Unless `deep`, two stars are as one, which is how a shell reads them."""
    meanings = {
        "**/": "(.*/)?" if deep else "[^/]*/",
        "**": ".*" if deep else "[^/]*",
        "*": "[^/]*",
        "?": "[^/]",
    }

    def translated(part: re.Match[str]) -> str:
        if choices := part["braces"] or part["group"]:
            either = "|".join(glob_pattern(each).pattern for each in re.split("[,|]", choices))
            return f"({either})" + "?" * part[0].startswith("?")
        return meanings.get(part[0]) or re.escape(part[0])

    parts = r"\{(?P<braces>[^{}]+)\}|[@+?]\((?P<group>[^()]+)\)|\*\*/?|(?s:.)"
    return re.compile(re.sub(parts, translated, re.sub(r"\*{3,}", "**", glob)))


def _calls(tree: Tree, command: str, place: Call) -> Iterator[Call]:
    commands = list(_simple_commands(command))
    for number, words in enumerate(commands, 1):
        variables = dict(place.variables)
        exported = words[0] == "export"
        while words and (
            (found := _ASSIGNMENT.fullmatch(words[0])) or words[0] in ("export", "env", "cross-env")
        ):
            if found:
                variables[found[1]] = re.sub(r"\$\{?(\w+)\}?", "", found[2])
            words = words[1:]
        if exported:
            place = replace(place, variables=tuple(variables.items()))
        elif len(words) == 2 and words[0] == "cd":
            place = replace(place, folder=joined(place.folder, words[1]))
        elif words:
            expanded = [path for word in words for path in _expanded(word, command, place.folder, tree)]
            # As npm does, arguments that were given to a script go to its last command.
            more = place.words if number == len(commands) else ()
            yield from _followed(
                tree, replace(place, words=(*expanded, *more), variables=tuple(variables.items()))
            )


def _simple_commands(command: str) -> Iterator[list[str]]:
    for line in command.replace("\\\n", " ").splitlines():
        line = re.sub(r"\$\((find|ls) [^)]*\)|`(find|ls) [^`]*`", _FOUND_FILES, line)
        line = re.sub(r"(?<!\S)[\d&]?>>?(&\d| *[\w./-]+)(?=[\s;|&)]|$)", "", line)
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        words: list[str] = []
        try:
            for word in (*lexer, ";"):
                if not word or word.strip("();|&"):
                    words.append(word)
                elif words:
                    yield words
                    words = []
        except ValueError:
            continue


def _expanded(word: str, command: str, folder: str, tree: Tree) -> list[str]:
    inside = posixpath.join(folder, "")
    if word == _FOUND_FILES:
        return sorted(
            p.removeprefix(inside) for p in tree.paths if p.startswith(inside) and looks_like_tests(p)
        )
    if word.startswith("$"):
        return []
    if "*" not in word or word.startswith("-") or any(quote + word in command for quote in "'\""):
        return [word]
    pattern = glob_pattern(joined(folder, word), deep=False)
    known = {*tree.paths, *(parent for path in tree.paths for parent in folders_of(path))}
    return sorted(path.removeprefix(inside) for path in known if pattern.fullmatch(path)) or [word]


def _followed(tree: Tree, call: Call) -> Iterator[Call]:
    program, *rest = call.words or ("",)
    if program == "node" and rest[:1] == ["--run"]:
        program, rest = "npm", ["run", *rest[1:]]
    if program not in (*_MANAGERS, *_SEVERAL):
        yield from [call] if call.words else []
        return
    while rest and program in _MANAGERS and (rest[0].startswith("-") or rest[0] in ("run", "run-script")):
        option = rest.pop(0)
        if option in _WITH_A_FOLDER and rest:
            call = replace(call, folder=joined(call.folder, rest.pop(0)))
    scripts = strings_in(manifest_of(tree, call.folder), "scripts")
    if program in _SEVERAL:
        for word in rest:
            if program == "concurrently" and " " in word:
                yield from _calls(tree, word, replace(call, words=()))
            for name in fnmatch.filter(scripts, re.sub("^(npm|pnpm|yarn):", "", word.partition(" ")[0])):
                yield from _script(tree, scripts, name, replace(call, words=()))
    elif rest and (name := "test" if rest[0] == "t" else rest[0]) in scripts:
        # npm keeps for itself the options that come before two dashes.
        dashes = rest.index("--") if "--" in rest else len(rest)
        before = [word for word in rest[1:dashes] if program != "npm" or not word.startswith("-")]
        yield from _script(tree, scripts, name, replace(call, words=(*before, *rest[dashes + 1 :])))
    elif rest := [word for word in rest if word not in ("exec", "--")]:
        yield replace(call, words=tuple(rest))


def _script(tree: Tree, scripts: Mapping[str, str], name: str, call: Call) -> Iterator[Call]:
    for each, words in ((f"pre{name}", ()), (name, call.words), (f"post{name}", ())):
        if each in scripts and each not in call.scripts:
            yield from _calls(tree, scripts[each], replace(call, words=words, scripts=(*call.scripts, each)))


def joined(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(TREE, folder, path))
    return joined.removeprefix(TREE).lstrip("/")
