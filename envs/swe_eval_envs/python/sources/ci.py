"""CI's files: what their commands install."""

import re
from collections.abc import Iterator

from swe_eval.trees import Tree, text_of
from swe_eval_envs.python.sources.conda_files import conda_need
from swe_eval_envs.python.sources.installers import installed_by_manager, installed_by_pip
from swe_eval_envs.python.sources.needs import Need, from_lines

_FILE = re.compile(
    r"\.github/workflows/[^/]+\.ya?ml|\.(travis|gitlab-ci|circleci/config)\.yml|azure-pipelines\.yml"
)
_JOB = re.compile(r"(?m)^(?=  [\w-]+:\s*$)")
_RUNS_TESTS = re.compile(r"(?m)^(?!.*\binstall).*(\b(py\.?test|nosetests)\b(?!-)|-m unittest\b)")
_INSTALLERS = {
    r"pip3? install": installed_by_pip,
    r"(?:uv (?:sync|run)|(?:poetry|pdm) (?:install|sync))": installed_by_manager,
}
_ARGUMENTS = r"((?:\"[^\"\n]*\"|'[^'\n]*'|[^\n;&|#$`])*)"


def ci_files(tree: Tree) -> list[str]:
    """The files of CI, those that run tests first."""
    return sorted(
        filter(_FILE.fullmatch, tree.paths), key=lambda path: ("test" not in text_of(tree, path), path)
    )


def needs(tree: Tree, owner: str) -> Iterator[Need]:
    for path in ci_files(tree):
        # Comments and titles speak of installing too, and their words are no packages.
        text = re.sub(r"(?m)^[ \t-]*(#|name:|echo ).*|\\\r?\n", " ", text_of(tree, path))
        for job in _JOB.split(text) if path.startswith(".github") else [text]:
            yield from _in_job(tree, job, path)
        for name in re.findall(rf"git\+https://github\.com/{re.escape(owner)}/([\w-]+)", text, re.IGNORECASE):
            yield Need(name, "sibling", path)


def _in_job(tree: Tree, job: str, path: str) -> Iterator[Need]:
    """The extras, groups and files of a job that runs the tests are for them, should nothing else say so.

    Single packages there are often one of several optional ones, so they wait until a test asks.
    """
    runs_tests = bool(_RUNS_TESTS.search(job))
    for start, read in _INSTALLERS.items():
        for words in _commands(start, job):
            for line in read(words, tree):
                for need in from_lines([line], "other", path):
                    selected = runs_tests and (line not in words or need.text.startswith(".["))
                    yield need._replace(role="dev") if selected or need.text.startswith("pytest") else need
    for words in _commands(r"(?:conda|(?:micro)?mamba) (?:install|create)", job):
        for before, word in zip(["", *words], words, strict=False):
            if before not in ("-c", "-n", "-f", "--channel", "--name", "--file"):
                yield from conda_need(word, path)


def _commands(start: str, text: str) -> Iterator[list[str]]:
    """The arguments of each such command, as far as they are written out."""
    for arguments in re.findall(rf"\b{start} {_ARGUMENTS}", text):
        words = re.findall(r"""(?:"[^"]*"|'[^']*'|[^\s"'])+""", arguments)
        yield [
            re.sub(r"""^(["'])(.*)\1$""", r"\2", word) if ";" in word else re.sub("[\"']", "", word)
            for word in words
        ]
