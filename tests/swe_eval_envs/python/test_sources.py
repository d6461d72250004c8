"""What each kind of file says that a project's tests need, and on which Python."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from swe_eval_envs.python.declared import Declared, Metadata
from swe_eval_envs.python.interpreters import first_choice
from swe_eval_envs.python.sources import locked_versions, needs_of
from swe_eval_envs.python.sources.poetry import specifiers

from swe_eval.trees import Changed, File

EXTRAS = {"fast": ["speedy"], "docs": ["painter"], "full": ["own[fast]", "bulky"]}
WORKFLOW = ".github/workflows/ci.yml"


class Nothing:
    paths = ()

    def get(self, path):
        return None


def tree_of(files):
    return Changed(
        Nothing(),
        {path: File(text if isinstance(text, bytes) else text.encode()) for path, text in files.items()},
    )


def declared(files):
    return Declared(needs_of(tree_of(files), "owner"), Metadata(name="own", extras=EXTRAS), 11, "linux-64")


def for_tests(files):
    return {text for text, _ in declared(files).for_tests()}


def job(*commands):
    return {WORKFLOW: "jobs:\n  one:\n    steps:\n" + "".join(f"      - run: {each}\n" for each in commands)}


GROUPS = {"pyproject.toml": "[dependency-groups]\nqa = ['checker']\nsite = ['drawer']\n"}

CASES = {
    "groups that include each other": (
        {
            "pyproject.toml": """
[dependency-groups]
tests = ["a>=1", {include-group = "Shared_Base"}, "own[full]"]
shared-base = ["b", {include-group = "tests"}]
dev = ["c"]
"""
        },
        {"a>=1", "b", "speedy", "bulky"},
    ),
    "a package that uv takes from a path": (
        {
            "pyproject.toml": "[dependency-groups]\ndev = ['a', 'inner']\n[tool.uv.sources]\ninner = {path = 'x'}"
        },
        {"a"},
    ),
    "uv's older table": ({"pyproject.toml": "[tool.uv]\ndev-dependencies = ['a', 'ruff']"}, {"a"}),
    "PDM": (
        {"pyproject.toml": "[tool.pdm.dev-dependencies]\ntest = ['a', '-e file:///x#egg=x']\nlint = ['b']"},
        {"a"},
    ),
    "Poetry": (
        {
            "pyproject.toml": """
[tool.poetry.group.test.dependencies]
a = "^1.2"
b = {version = "*", extras = ["x"]}
c = [{version = "1.0", python = "<3.9"}, {version = "2.0", python = "^3.9"}]
d = {version = "*", platform = "win32"}
e = {git = "https://example.org/e.git"}
f = {version = ">= 2", markers = "os_name == 'posix' or os_name == 'nt'"}
"""
        },
        {"a==1.*,>=1.2", "b[x]", "c==2.0", "f>=2"},
    ),
    "Poetry's older table": (
        {"pyproject.toml": "[tool.poetry.dev-dependencies]\na = '~1.2.3'"},
        {"a==1.2.*,>=1.2.3"},
    ),
    "Hatch, with a template": (
        {
            "pyproject.toml": """
[tool.hatch.envs.default]
dependencies = ["a"]
[tool.hatch.envs.test]
extra-dependencies = ["b"]
features = ["fast"]
[tool.hatch.envs.docs]
dependencies = ["c"]
"""
        },
        {"a", "b", "speedy"},
    ),
    "hatch.toml": (GROUPS | {"hatch.toml": "[envs.hatch-test]\ndependency-groups = ['qa']"}, {"checker"}),
    "tox.ini": (
        GROUPS
        | {
            "needs/x.txt": "f\n",
            "tox.ini": """
[base]
deps = a  # a comment
[testenv]
deps =
    {[base]deps}
    !pypy: b
    old: c==1
    py{38,39}-old: d
    -r{toxinidir}/needs/x.txt
extras = fast
dependency_groups =
    tests: qa
    docs: site
[testenv:lint]
deps = e
""",
        },
        {"a", "b", "f", "speedy", "checker"},
    ),
    "tox that refers to itself": ({"tox.ini": "[testenv]\ndeps =\n  {[testenv]deps}\n  a"}, {"a"}),
    "tox that only hands over to another tool": (
        {"tox.ini": "[testenv]\ndeps = uv", "pyproject.toml": "[dependency-groups]\ndev = ['a']"},
        {"a"},
    ),
    "tox in setup.cfg": ({"setup.cfg": "[testenv]\ndeps = a"}, {"a"}),
    "tox as text in TOML": ({"pyproject.toml": '[tool.tox]\nlegacy_tox_ini = "[testenv]\\ndeps = a"'}, {"a"}),
    "tox.toml": (
        GROUPS
        | {"tox.toml": "[env_run_base]\ndeps = ['a']\ndependency_groups = ['qa']\n[env.docs]\ndeps = ['b']"},
        {"a", "checker"},
    ),
    "nox": (
        GROUPS
        | {
            "noxfile.py": """
COMMON = ["a", "b<2"]

def tests(session):
    session.install(*COMMON, "-c", constraints(), "c", "-e.[fast]")
    session.install(*nox.project.dependency_groups(PROJECT, "qa"))

def docs(session):
    session.install("d")
"""
        },
        {"a", "b<2", "c", "speedy", "checker"},
    ),
    "requirements files": (
        {
            "requirements/test.txt": "-r ../extra.txt\na==1 \\\n  --hash=sha256:00\nw; os_name == 'nt'\n# -e .[docs]",
            "extra.txt": "b\r\n-r requirements/test.txt\r\n".encode("utf-16"),
            "docs/requirements.txt": "c",
        },
        {"a==1", "b"},
    ),
    "Pipfile": ({"Pipfile": "[packages]\na = '*'\n[dev-packages]\nb = {version = '>=2'}"}, {"a", "b>=2"}),
    "pip in CI": (
        GROUPS | job('pip install -e ".[fast]" --group=qa optional', "pytest"),
        {"speedy", "checker"},
    ),
    "uv in CI": (
        GROUPS | job("uv run --group qa --all-extras pytest"),
        {"checker", "speedy", "painter", "bulky"},
    ),
    "Poetry in CI": (
        GROUPS | job("poetry install --with qa -E fast", "poetry run pytest"),
        {"checker", "speedy"},
    ),
    "a job that runs no tests": (GROUPS | job("pip install .[docs]", "uv sync --group site"), set()),
    "the same owner's package from git": (
        job("pip install git+https://github.com/owner/data git+https://github.com/other/thing"),
        {"data"},
    ),
}


@pytest.mark.parametrize(("files", "expected"), CASES.values(), ids=CASES)
def test_what_tests_need(files, expected):
    assert for_tests(files) == expected


def test_prose_and_the_values_of_options_are_no_packages():
    files = job("pip install --python-version cp311 -i mirror 'a; os_name == \"posix\"' && make all")
    files[WORKFLOW] += "      # pip install works here\n      - name: pip install everything\n"
    assert set(declared(files).anywhere()) == {"a", "speedy", "painter", "bulky"}


def test_conda_names_stay_apart_from_those_for_pip():
    files = job("conda install -c channel b=2")
    files["environment.yml"] = "dependencies:\n  - conda-forge::iris>=3\n  - pip:\n    - a\n"
    found = declared(files)
    assert found.for_conda() == {"iris", "b"}
    assert "a" in found.anywhere() and "iris" not in found.anywhere()


def test_lock_files_give_versions():
    files = {
        "uv.lock": "[[package]]\nname = 'a'\nversion = '1.0'\n[[package]]\nname = 'own'",
        "poetry.lock": "[[package]]\nname = 'b'\nversion = '2.0'",
        "pylock.toml": "[[packages]]\nname = 'c'\nversion = '3.0'",
        "pdm.lock": "package = 3",
        "Pipfile.lock": '{"develop": {"d": {"version": "==4.0"}, "e": {"git": "x"}}}',
    }
    assert locked_versions(tree_of(files)) == ["a==1.0", "b==2.0", "c==3.0", "d==4.0"]


@pytest.mark.parametrize(
    ("constraint", "inside", "outside"),
    [
        ("^1.2.3", "1.9", "2.0"),
        ("^0.2.3", "0.2.9", "0.3"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        ("^0", "0.9", "1"),
        ("~1", "1.9", "2"),
        ("1.2.*", "1.2.7", "1.3"),
        (">= 1.2 < 1.5", "1.4", "1.5"),
        ("~2.7 || ^3.6", "3.11", "3.5"),
    ],
)
def test_poetrys_constraints(constraint, inside, outside):
    allowed = SpecifierSet(",".join(specifiers(constraint)))
    assert inside in allowed and outside not in allowed


@pytest.mark.parametrize(
    ("path", "text", "minor"),
    [
        ("setup.py", "'Programming Language :: Python :: 3.9', 'Programming Language :: Python :: 3.10'", 10),
        ("setup.cfg", "Programming Language :: Python :: 3.14", 12),
        ("tox.ini", "[tox]\nenvlist = py{38,310}, pypy311", 10),
        ("tox.ini", "[tox]\nenvlist = py3{9,11}-django{32,42}", 11),
        ("tox.ini", "[tox]\nenv_list = 3.9, 3.10", 10),
        (".python-version", "3.9.18\n", 9),
        (WORKFLOW, "python-version: ['3.8', '3.10', '3.12-dev', 'pypy-3.11']", 10),
        (WORKFLOW, "python:\n  - '3.8'\n  # - '3.12'\n  - 3.9\nnode: 3.11", 9),
        ("noxfile.py", "@nox.session(\n  python=[\n '3.9',\n '3.10',\n])", 10),
        ("environment.yml", "dependencies:\n  - python=3.9\n  - other=3.11", 9),
    ],
)
def test_the_newest_declared_python_that_was_out(path, text, minor):
    assert first_choice(tree_of({path: text}), date(2024, 5, 6)) == (minor, path)


def test_poetrys_python_limits_the_choice():
    files = {"pyproject.toml": "[tool.poetry.dependencies]\npython = '~3.9'"}
    assert first_choice(tree_of(files), date(2024, 5, 6))[0] == 9


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.sampled_from([files for files, _ in CASES.values()]), st.data())
def test_a_damaged_file_gives_only_valid_requirements(files, data):
    path = data.draw(st.sampled_from(sorted(files)))
    text = tree_of(files).get(path).content
    start = data.draw(st.integers(0, len(text)))
    inserted = data.draw(st.sampled_from([b"", b"\0", b"\xff", b"3", b"[]", b"{}", b"'", b"\n"]))
    damaged = files | {path: text[:start] + inserted + text[start + data.draw(st.integers(0, 12)) :]}
    assert all(text[0].isalnum() for text in for_tests(damaged))
    assert first_choice(tree_of(damaged), date(2024, 5, 6))[0] in range(6, 13)
