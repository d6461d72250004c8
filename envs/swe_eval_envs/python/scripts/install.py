"""Installs the project in the current folder so that it runs from there, and records what it requires.

Arguments: the way to install it (develop, editable or path), and the file for the record.
"""

import glob
import importlib
import json
import os
import subprocess
import sys
import sysconfig

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SITE = sysconfig.get_paths()["purelib"]


def develop() -> "dict[str, Any]":
    """The way of setuptools before version 80."""
    import setuptools
    from setuptools.command.egg_info import egg_info

    # Every setup script ends here, and setuptools has to be imported first to take distutils over.
    core = importlib.import_module("distutils.core")  # type: Any

    declared = {}  # type: dict[str, Any]
    setup = core.setup

    def recording_setup(**options: "Any") -> "Any":
        distribution = setup(**options)
        requires = _lines(distribution.install_requires)
        extras = {}  # type: dict[str, list[str]]
        for key, lines in (distribution.extras_require or {}).items():
            extra, _, marker = key.partition(":")
            marked = [line + "; " + marker if marker and ";" not in line else line for line in _lines(lines)]
            (extras.setdefault(extra, []) if extra else requires).extend(marked)
        tests = _lines(options.get("tests_require") or getattr(distribution, "tests_require", None))
        declared.update(name=distribution.get_name(), requires=requires, extras=extras, tests=tests)
        return distribution

    def check_installed(distribution: "Any", requires: "Any") -> "list[Any]":
        import pkg_resources

        for requirement in pkg_resources.parse_requirements(requires):
            wanted = not requirement.marker or requirement.marker.evaluate()
            if wanted and requirement.key not in pkg_resources.working_set.by_key:
                sys.exit("error: the build requires {}".format(requirement))
        return []

    if setuptools.setup is setup:
        setuptools.setup = recording_setup
    core.setup = recording_setup
    setuptools.Distribution.fetch_build_eggs = check_installed
    # Listing the files of a source archive is most of the time, and nothing reads the list.
    egg_info.find_sources = lambda self: setattr(self, "filelist", None)
    sys.argv = ["setup.py", "develop", "--no-deps"]
    sys.path[0] = os.getcwd()
    if os.path.exists("setup.py"):
        import runpy

        try:
            runpy.run_path("setup.py", run_name="__main__")
        except SystemExit as stop:
            if stop.code or not declared:
                raise
    else:
        setuptools.setup()
    return declared


def editable() -> "dict[str, Any]":
    """The way of PEP 660, which every current build backend has."""
    import email

    before = set(glob.glob(SITE + "/*.dist-info"))
    command = "uv pip install --no-config --no-cache --offline --no-deps --no-build-isolation --editable ."
    if subprocess.call([*command.split(), "--python", sys.executable]):
        sys.exit(1)
    (folder,) = set(glob.glob(SITE + "/*.dist-info")) - before
    with open(folder + "/METADATA", encoding="utf-8") as file:
        metadata = email.message_from_file(file)
    requires = metadata.get_all("Requires-Dist", [])
    extras = dict.fromkeys(metadata.get_all("Provides-Extra", []), requires)
    return {"name": metadata["Name"], "requires": requires, "extras": extras}


def path() -> "dict[str, Any]":
    """For a project that is not a package."""
    folders = [os.path.abspath(folder) for folder in (".", "src", "lib") if os.path.isdir(folder)]
    with open(SITE + "/project.pth", "w") as file:
        file.write("\n".join(folders))
    return {}


def _lines(value: "Any") -> "list[str]":
    lines = value.splitlines() if isinstance(value, str) else [str(each) for each in value or ()]
    return [line.strip() for line in lines if line.strip()]


if __name__ == "__main__":
    way, destination = sys.argv[1:]
    record = {"develop": develop, "editable": editable, "path": path}[way]()
    with open(destination, "w") as out:
        json.dump(record, out)
