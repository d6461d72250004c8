"""The steps that turn a Python lock into an environment."""

import shlex
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files

from swe_eval.protocols import JOB_FOLDER
from swe_eval_envs.conda import version_in
from swe_eval_envs.python.requirements import name_of
from swe_eval_envs.recipe import PREFIX, Lock, Rebuild, Recipe, Step

RECORD = f"{PREFIX}/project.json"
"""Where the install step records the project's name and requirements."""
PACKAGING_FILES = r"setup\.(py|cfg)|pyproject\.toml"
ANY_DATE = "2200-01-01"

UV = f"UV_NO_CONFIG=1 UV_PYTHON={PREFIX}/bin/python UV_NO_PROGRESS=1 uv"
# Without a compiler of the lock's own, a build must not find the host's, whose headers no lock names.
NO_COMPILER = "export CC=${CC:-false} CXX=${CXX:-false}"

_VERSION_VARIABLES = (
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "PDM_BUILD_SCM_VERSION",
    "PBR_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
)
_ALWAYS_IMPORTED = ("setuptools", "pytest", "pluggy", "py", "attrs", "packaging")
"""Compiled as they are installed. A task's controls compile whatever else its tests import."""

# uv's own option for this does not work on Python 3.6.
_COMPILE_PACKAGES = f"\npython -m compileall -qq -x /tests/ {PREFIX}/lib/python3.*/site-packages || true"
_COMPILE_STANDARD_LIBRARY = Step(
    name="compile the standard library",
    script=(
        "python -m compileall -q -x '/(tests?|idlelib|turtledemo|tkinter|lib2to3|pydoc_data|encodings|site-packages)/'"
        f" {PREFIX}/lib/python3.*[0-9]/ > /dev/null || true\n"
        "python -c 'import encodings.ascii, encodings.latin_1, encodings.idna, encodings.utf_8_sig'"
    ),
)


def recipe_for(lock: Lock) -> Recipe:
    install = install_step(lock.options)
    # Only a task whose own fix changes the packaging pays for installing the project again.
    metadata = r".*\.(egg|dist)-info/[^/]+|opt/env/bin/(?!python)[^/]+"
    rebuilds = (
        [Rebuild(when=PACKAGING_FILES, step=install, keeps=metadata)] if "reinstall" in lock.options else []
    )
    every_package = {name_of(pin): pin for pin in (*lock.tools, *lock.packages)}
    return Recipe(
        conda=lock.conda,
        dependencies=with_packages(lock, sorted(every_package.values())).dependencies,
        build=[install],
        build_needs=with_packages(lock, lock.tools).dependencies,
        rebuilds=rebuilds,
    )


def with_packages(lock: Lock, pins: Sequence[str]) -> Recipe:
    """The lock's interpreter with some packages, and no project."""
    python = (version_in(lock.conda, "python") or "").rpartition(".")[0]
    # The date is for the tools that build a source archive. The packages themselves are pinned.
    install = f"{NO_COMPILER}\n{UV} pip install --no-deps --no-cache --link-mode copy --exclude-newer {lock.options['tools_date']}"
    parts = [
        Step(
            name=f"install {pin}",
            script=f"{install} {_at_any_date([pin])} {shlex.quote(pin)}"
            + _COMPILE_PACKAGES * (name_of(pin) in _ALWAYS_IMPORTED),
            network=True,
            key=f"PyPI's {pin} for Python {python}",
        )
        for pin in pins
    ]
    later = _at_any_date(lock.options.get("later", "").split())
    whole = Step(
        name="install the packages",
        script=f"{install} {later} -r {JOB_FOLDER}/requirements.txt{_COMPILE_PACKAGES}",
        files={"requirements.txt": "".join(f"{pin}\n" for pin in pins)},
        network=True,
        parts=parts,
    )
    return Recipe(conda=lock.conda, dependencies=[_COMPILE_STANDARD_LIBRARY, *([whole] if pins else [])])


def install_step(options: Mapping[str, str]) -> Step:
    """Install the project so that it runs from the tree."""
    version = options.get("version")
    variables = [
        "PYTHONDONTWRITEBYTECODE=1",
        *(f"{name}={shlex.quote(version)}" for name in _VERSION_VARIABLES if version),
    ]
    return Step(
        name="install the project",
        script=f"{NO_COMPILER} {' '.join(variables)}\n"
        f"python {JOB_FOLDER}/install.py {shlex.quote(options['install'])} {RECORD}",
        files={"install.py": _install_script()},
    )


def _at_any_date(pins: Sequence[str]) -> str:
    return " ".join(f"--exclude-newer-package {name_of(pin)}={ANY_DATE}" for pin in pins)


@cache
def _install_script() -> str:
    return (files("swe_eval_envs.python") / "scripts" / "install.py").read_text(encoding="utf-8")
