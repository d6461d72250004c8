"""Runs a project's setup script with the commands of setuptools before version 80."""

import atexit
import glob
import importlib
import os
import runpy
import shutil
import sys
import tempfile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_COMPILING_COMMANDS = ("build_ext", "build_clib", "build_src")


def run_setup(arguments: "list[str]", compiles: bool) -> "dict[str, Any]":
    """What the script declares: its name, and what it, its extras and its tests require."""
    import setuptools
    from setuptools.command.egg_info import egg_info

    # Every setup script ends here, and setuptools has to be imported first to take distutils over.
    core = importlib.import_module("distutils.core")  # type: Any
    declared = {}  # type: dict[str, Any]
    setup, run_command = core.setup, setuptools.Distribution.run_command

    def recording_setup(**options: "Any") -> "Any":
        if not compiles:
            options.get("cmdclass", {}).pop("develop", None)
        distribution = setup(**options)
        declared.update(_declared(distribution, options))
        return distribution

    def run_unless_compiling(distribution: "Any", command: str) -> None:
        if command not in _COMPILING_COMMANDS:
            run_command(distribution, command)

    if setuptools.setup is setup:
        setuptools.setup = recording_setup
    core.setup = recording_setup
    setuptools.Distribution.fetch_build_eggs = _check_installed
    if not compiles:
        setuptools.Distribution.run_command = run_unless_compiling
    # Listing the files of a source archive is most of the time, and nothing reads the list.
    egg_info.find_sources = lambda self: setattr(self, "filelist", None)
    _cache_cython()
    sys.argv = ["setup.py", *arguments]
    sys.path[0] = os.getcwd()
    try:
        runpy.run_path("setup.py", run_name="__main__") if os.path.exists("setup.py") else setuptools.setup()
    except SystemExit as stop:
        if stop.code or not declared:
            raise
    return declared


def _declared(distribution: "Any", options: "dict[str, Any]") -> "dict[str, Any]":
    requires = _lines(distribution.install_requires)
    extras = {}  # type: dict[str, list[str]]
    for key, lines in (distribution.extras_require or {}).items():
        extra, _, marker = key.partition(":")
        marked = [line + "; " + marker if marker and ";" not in line else line for line in _lines(lines)]
        (extras.setdefault(extra, []) if extra else requires).extend(marked)
    tests = _lines(options.get("tests_require") or getattr(distribution, "tests_require", None))
    return {"name": distribution.get_name(), "requires": requires, "extras": extras, "tests": tests}


def _check_installed(distribution: "Any", requires: "Any") -> "list[Any]":
    """In place of a download, which no lock would record."""
    import pkg_resources

    for requirement in pkg_resources.parse_requirements(requires):
        wanted = not requirement.marker or requirement.marker.evaluate()
        if wanted and requirement.key not in pkg_resources.working_set.by_key:
            sys.exit("error: the build requires {}".format(requirement))
    return []


def _cache_cython() -> None:
    """Share Cython's output between commits. It writes its cache in place, so it gets a folder of links."""
    shared = os.environ.get("SHARED_CYTHON_CACHE")
    if not shared or not glob.glob(os.path.dirname(sys.executable) + "/cython"):
        return
    # The two import each other, and only in this order does setuptools learn to run Cython.
    importlib.import_module("setuptools.command.build_ext")
    dependencies = importlib.import_module("Cython.Build.Dependencies")  # type: Any
    own, cythonize = tempfile.mkdtemp(), dependencies.cythonize
    os.makedirs(shared, exist_ok=True)
    for name in os.listdir(shared):
        os.symlink(os.path.join(shared, name), os.path.join(own, name))

    def cached(*arguments: "Any", **options: "Any") -> "Any":
        return cythonize(*arguments, **dict(options, cache=own))

    def publish() -> None:
        for path in glob.glob(own + "/*.*"):
            if not os.path.islink(path):
                partial = os.path.join(shared, os.path.basename(own))
                os.replace(shutil.copy(path, partial), os.path.join(shared, os.path.basename(path)))

    dependencies.cythonize = sys.modules["Cython.Build"].cythonize = cached  # type: ignore[attr-defined]
    atexit.register(publish)


def _lines(value: "Any") -> "list[str]":
    lines = value.splitlines() if isinstance(value, str) else [str(each) for each in value or ()]
    return [line.strip() for line in lines if line.strip()]
