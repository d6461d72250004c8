"""Reading what a repository's files say that it needs, without running any of them."""

import configparser
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from swe_eval.trees import Tree, text_of
from swe_eval_envs.python.requirements import lines_of, parse

Role = Literal["test", "dev", "other", "conda", "sibling"]
"""`dev` is for tests only where nothing says `test`. A `sibling` is a package that CI takes from git."""

_CI_FILE = re.compile(
    r"\.github/workflows/[^/]+\.ya?ml|\.(travis|gitlab-ci|circleci/config)\.yml|azure-pipelines\.yml"
)
_REQUIREMENTS_FILE = re.compile(
    r"([^/]+/){0,2}([^/]*requirements[^/]*|requirements[^/]*/[^/]+)\.(txt|in|pip)"
)
_CONDA_FILE = re.compile(
    r"([^/]+/){0,2}([^/]*(environment|requirements)[^/]*|(requirements|envs|deps)/[^/]+)\.ya?ml"
)
_GENERAL = {
    "requirements",
    "base",
    "common",
    "default",
    "py3",
    "unit",
    "txt",
    "in",
    "pip",
    "ci",
    "min",
    "with",
    "",
}
_TEST_WORDS = {"test", "tests", "testing", "pytest"}
_DEV_WORDS = {"dev", "develop", "devel", "development"}


class Need(NamedTuple):
    text: str
    """A requirement. An extra of the project itself is written `.[name]`."""
    role: Role
    source: str


def needs_of(tree: Tree, owner: str) -> list[Need]:
    needs = [*_in_pyproject(tree), *_in_tox(tree), *_in_nox(tree)]
    for path in sorted(filter(_REQUIREMENTS_FILE.fullmatch, tree.paths)):
        needs += _from_lines(lines_of(tree, path), role_of(path, unnamed="test"), path)
    for path in sorted(filter(_CONDA_FILE.fullmatch, tree.paths)):
        needs += _in_conda_file(tree, path)
    for path in ci_files(tree):
        needs += _in_ci(tree, path, owner)
    return needs


def role_of(name: str, unnamed: Role = "other") -> Role:
    """What an extra, a group or a file is for, going by its name."""
    words = set(re.split(r"[\W_]+", name.lower())) - _GENERAL
    if words and words <= _TEST_WORDS | _DEV_WORDS:
        return "test" if words & _TEST_WORDS else "dev"
    return "other" if words else unnamed


def ci_files(tree: Tree) -> list[str]:
    """The files of CI, those that run tests first."""
    return sorted(
        filter(_CI_FILE.fullmatch, tree.paths), key=lambda path: ("test" not in text_of(tree, path), path)
    )


def table(document: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def strings(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def toml_of(tree: Tree, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text_of(tree, path))
    except (ValueError, RecursionError):
        return {}


def ini_of(text: str) -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error):
        parser.read_string(text)
    return parser


def locked_versions(tree: Tree) -> list[str]:
    """The pins in the project's own lock files."""
    documents = (toml_of(tree, path) for path in ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"))
    packages = [
        each for document in documents for key in ("package", "packages") for each in document.get(key, [])
    ]
    pins = (f"{each.get('name')}=={each.get('version')}" for each in packages if isinstance(each, dict))
    return [pin for pin in pins if parse(pin)]


def _from_lines(lines: Iterable[str], role: Role, source: str) -> Iterator[Need]:
    for line in lines:
        if own := re.search(r"(?:^|[\s'\"])\.\[([\w\s,.-]+)\]", line):
            yield from (Need(f".[{extra.strip()}]", role, source) for extra in own[1].split(","))
        elif requirement := parse(line):
            yield Need(str(requirement), role, source)


def _in_pyproject(tree: Tree) -> Iterator[Need]:
    source = "pyproject.toml"
    document = toml_of(tree, source)
    groups = {
        **table(document, "tool", "pdm", "dev-dependencies"),
        "dev": table(document, "tool", "uv").get("dev-dependencies")
        or table(document, "tool", "pdm", "dev-dependencies").get("dev"),
        **table(document, "dependency-groups"),
    }
    for name in groups:
        yield from _from_lines(_group(groups, name, set()), role_of(name), source)
    poetry = table(document, "tool", "poetry")
    tables = {name: table(poetry, "group", name, "dependencies") for name in table(poetry, "group")}
    for name, packages in {"dev": table(poetry, "dev-dependencies"), **tables}.items():
        yield from _from_lines(map(_from_poetry, packages.items()), role_of(name), source)
    for name in table(document, "tool", "hatch", "envs"):
        hatch = table(document, "tool", "hatch", "envs", name)
        lines = [*strings(hatch.get("dependencies")), *strings(hatch.get("extra-dependencies"))]
        lines += [f".[{extra}]" for extra in strings(hatch.get("features"))]
        yield from _from_lines(lines, role_of(name.removeprefix("hatch-"), unnamed="dev"), source)
    for tox in (
        table(document, "tool", "tox", "env_run_base"),
        table(toml_of(tree, "tox.toml"), "env_run_base"),
    ):
        lines = [*strings(tox.get("deps")), *(f".[{extra}]" for extra in strings(tox.get("extras")))]
        lines += [
            line for name in strings(tox.get("dependency_groups")) for line in _group(groups, name, set())
        ]
        yield from _from_lines(lines, "test", source)


def _group(groups: dict[str, Any], name: str, seen: set[str]) -> Iterator[str]:
    if name not in seen and isinstance(members := groups.get(name), list):
        seen.add(name)
        for member in members:
            if isinstance(member, str):
                yield member
            elif isinstance(member, dict):
                yield from _group(groups, str(member.get("include-group")), seen)


def _from_poetry(package: tuple[str, Any]) -> str:
    name, wanted = package
    version = str(wanted.get("version", "") if isinstance(wanted, dict) else wanted).strip()
    if isinstance(wanted, dict) and wanted.keys() & {"git", "path", "url"}:
        return ""
    if near := re.fullmatch(r"([~^])\s*(\d+)(\.\d+)?(\.\d+)?", version):
        same = near[2] + (near[3] or "" if near[1] == "~" or near[2] == "0" else "")
        return f"{name}>={version[1:].strip()},=={same}.*"
    text = name + ("==" if version[:1].isdigit() else "") + version
    return text if version != "*" and parse(text) else name


def _in_tox(tree: Tree) -> Iterator[Need]:
    source = "tox.ini"
    tox = ini_of(text_of(tree, source))
    for section in tox.sections():
        extras = re.split(r"[\n,]", tox.get(section, "extras", fallback=""))
        lines = [
            *tox.get(section, "deps", fallback="").splitlines(),
            *(re.sub(r"([\w.-]+)\s*$", r".[\1]", each) for each in extras),
        ]
        for line in lines:
            factor = re.match(r"[\w{},!.\s-]+:\s", line)
            role: Role = "test" if section == "testenv" and not factor else "other"
            line = re.sub(
                r"\{toxinidir\}/?|\{tox_root\}/?", "", line[factor.end() if factor else 0 :]
            ).strip()
            included = re.match(r"-r\s*(\S+)", line)
            yield from _from_lines(lines_of(tree, included[1]) if included else [line], role, source)


def _in_nox(tree: Tree) -> Iterator[Need]:
    source = "noxfile.py"
    for name, body in re.findall(r"(?m)^def (\w+)\(.*\n((?:[ \t)].*\n|\n)*)", text_of(tree, source)):
        for call in re.findall(r"\.install\(([^)]*)\)", body):
            yield from _from_pip_arguments(
                re.findall(r"""["']([^"']+)["']""", call), tree, role_of(name), source
            )


def _in_ci(tree: Tree, path: str, owner: str) -> Iterator[Need]:
    text = text_of(tree, path).replace("\\\n", " ")
    for arguments in re.findall(r"\bpip3? install ([^\n;&|#$`]*)", text):
        words = [word.strip("\"'") for word in arguments.split()]
        for need in _from_pip_arguments(words, tree, "other", path):
            yield need._replace(role="dev") if need.text.startswith((".[", "pytest")) else need
    for arguments in re.findall(r"\b(?:conda|mamba) (?:install|create) ([^\n;&|#$`]*)", text):
        words = re.sub(r"(-c|-n|--channel|--name)\s+\S+", "", arguments).split()
        yield from (
            Need(found[0], "conda", path) for word in words if (found := re.match(r"\w[\w.-]*", word))
        )
    for name in re.findall(rf"git\+https://github\.com/{re.escape(owner)}/([\w-]+)", text, re.IGNORECASE):
        yield Need(name, "sibling", path)


def _from_pip_arguments(words: list[str], tree: Tree, role: Role, source: str) -> Iterator[Need]:
    for before, word in zip(["", *words], words, strict=False):
        if before in ("-r", "--requirement"):
            yield from _from_lines(lines_of(tree, word), role, source)
        elif not re.fullmatch(
            r"-[cfit]|--(\w+-(url|links|binary|strategy|bar)|group|python|target|constraint)", before
        ):
            yield from _from_lines([word], role, source)


def _in_conda_file(tree: Tree, path: str) -> Iterator[Need]:
    import yaml

    try:
        dependencies = table({"": yaml.load(text_of(tree, path), yaml.BaseLoader)}, "").get("dependencies")
    except (yaml.YAMLError, RecursionError):
        return
    for each in dependencies if isinstance(dependencies, list) else ():
        if isinstance(each, dict):
            yield from _from_lines(strings(each.get("pip")), "other", path)
        elif isinstance(each, str) and (name := re.match(r"\w[\w.-]*", each.rpartition("::")[2])):
            yield Need(name[0], "conda", path)
