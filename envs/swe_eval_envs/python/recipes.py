"""The steps that turn a Python lock into an environment.

A lock's options: `install` (a function of scripts/install.py), `tools_date`, `later` (packages that are
newer than that date), and where they apply `version`, `reinstall`, `compiled` and `borrowed`.
"""

import shlex
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from swe_eval.protocols import JOB_FOLDER
from swe_eval_envs.conda import version_in
from swe_eval_envs.python import compiled
from swe_eval_envs.python.requirements import name_of
from swe_eval_envs.recipe import CACHE, PREFIX, Lock, Rebuild, Recipe, Refusal, Step

RECORD = f"{PREFIX}/project.json"
"""Where the install step records the project's name and requirements."""
PACKAGING_FILES = r"setup\.(py|cfg)|pyproject\.toml"
ANY_DATE = "2200-01-01"
UV = f"UV_NO_CONFIG=1 UV_PYTHON={PREFIX}/bin/python UV_NO_PROGRESS=1 uv"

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
# Few projects tell setuptools which sources include which. The compiler's cache knows, and skips the rest.
_TOUCH_WHAT_MAY_INCLUDE = r"""files="find . -regextype posix-extended -type f"
if [ -n "$($files -mmin -60 -regex '.*\.(c|cc|cpp|cxx|h|hh|hpp|hxx|inc)')" ]; then
  $files -regex '.*\.(c|cc|cpp|cxx)' -exec touch {} +
fi
"""
_METADATA = r".*\.(egg|dist)-info/[^/]+|opt/env/bin/(?!python|pyvenv|pybuilddir)[^/]+"


def recipe_for(lock: Lock) -> Recipe:
    install = install_step(lock)
    offline = install.model_copy(update={"network": False})
    rebuilds, refusals = [], []
    if release := lock.options.get("borrowed"):
        why = f"the patch changes compiled code, and this environment only borrows the binaries of {release}"
        refusals.append(Refusal(when=compiled.SOURCES, why=why))
    elif "compiled" in lock.options:
        step = offline.model_copy(update={"script": _TOUCH_WHAT_MAY_INCLUDE + install.script})
        rebuilds.append(Rebuild(when=compiled.SOURCES, step=step, keeps=r"testbed/(?!\.?build/).*\.so"))
    if "reinstall" in lock.options:
        # Only a task whose own fix changes the packaging pays for installing the project again.
        step = install_step(lock, "describe") if release else offline
        rebuilds.append(Rebuild(when=PACKAGING_FILES, step=step, keeps=_METADATA))
    every_package = {name_of(pin): pin for pin in (*lock.tools, *lock.packages)}
    return Recipe(
        conda=lock.conda,
        dependencies=with_packages(lock, sorted(every_package.values())).dependencies,
        build=[install],
        build_needs=with_packages(lock, lock.tools).dependencies,
        rebuilds=rebuilds,
        refusals=refusals,
    )


def with_packages(lock: Lock, pins: Sequence[str]) -> Recipe:
    """The lock's interpreter with some packages, and no project."""
    python = (version_in(lock.conda, "python") or "").rpartition(".")[0]
    # The date is for the tools that build a source archive. The packages themselves are pinned.
    options = f"--no-deps --no-cache --link-mode copy --exclude-newer {lock.options['tools_date']}"
    install = f"{compiler_of(lock)}\n{UV} pip install {options}"
    parts = [
        Step(
            name=f"install {pin}",
            script=f"{install} {_at_any_date([pin])} {shlex.quote(pin)}"
            + _COMPILE_PACKAGES * (name_of(pin) in _ALWAYS_IMPORTED),
            network=True,
            key=f"PyPI's {pin} for Python {python}" + ", compiled here" * _has_compiler(lock),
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


def install_step(lock: Lock, way: str | None = None) -> Step:
    """Install the project so that it runs from the tree."""
    options = lock.options
    compiles = "compiled" in options and way is None
    variables = ["PYTHONDONTWRITEBYTECODE=1"]
    variables += [
        f"{name}={shlex.quote(options['version'])}" for name in _VERSION_VARIABLES if "version" in options
    ]
    variables += [f"SHARED_CYTHON_CACHE={CACHE}/cython"] * compiles
    arguments = [way] if way else [options["install"], *filter(None, [options.get("borrowed")])]
    return Step(
        name="install the project",
        script=f"{compiler_of(lock, cached=compiles)} {' '.join(variables)}\n"
        f"python {JOB_FOLDER}/install.py {RECORD} {shlex.join(arguments)}",
        files=_scripts(),
        # Such builds often download the libraries that they bundle.
        network=compiles,
        cache=compiles,
    )


def compiler_of(lock: Lock, *, cached: bool = False) -> str:
    """Bash that ends in an `export` of the lock's compiler. Without one, no build may find the host's."""
    if not _has_compiler(lock):
        return "export CC=false CXX=false"
    return f"{compiled.CACHED_COMPILERS}\nexport {compiled.COMPILER_VARIABLES}" + " CCACHE_DISABLE=1" * (
        not cached
    )


def _has_compiler(lock: Lock) -> bool:
    return version_in(lock.conda, "ccache") is not None


def _at_any_date(pins: Sequence[str]) -> str:
    return " ".join(f"--exclude-newer-package {name_of(pin)}={ANY_DATE}" for pin in pins)


@cache
def _scripts() -> dict[str, str]:
    folder = files("swe_eval_envs.python") / "scripts"
    return {
        name: (folder / name).read_text(encoding="utf-8")
        for name in ("install.py", "graft.py", "with_setuptools.py")
    }
