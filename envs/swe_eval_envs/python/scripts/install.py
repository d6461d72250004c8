"""Installs the project in the current folder so that it runs from there, and records what it requires.

Arguments: the file for the record, the way to install, and perhaps a release whose binaries to borrow.
"""

import glob
import json
import os
import subprocess
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .graft import SITE, graft, register
    from .with_setuptools import run_setup
else:
    from graft import SITE, graft, register
    from with_setuptools import run_setup

_WHEEL = "/tmp/wheel"
_FROM_THE_TREE = ("--offline", "--no-build-isolation")


def describe() -> "dict[str, Any]":
    """Only read what a setup script declares."""
    return run_setup(["egg_info"], compiles=False)


def develop(release: str = "") -> "dict[str, Any]":
    """The way of setuptools before version 80."""
    if release:
        _uv("--target", _WHEEL, "--only-binary", ":all:", release)
        graft(_WHEEL, generated=False)
    return run_setup(["develop", "--no-deps"], compiles=not release)


def editable() -> "dict[str, Any]":
    """The way of PEP 660, which every current build backend has."""
    for stale in glob.glob(SITE + "/*.dist-info/direct_url.json"):
        os.remove(stale)
    _uv(*_FROM_THE_TREE, "--editable", ".")
    return _declared_in(os.path.dirname(glob.glob(SITE + "/*.dist-info/direct_url.json")[0]))


def wheel(release: str = "") -> "dict[str, Any]":
    """For Meson and CMake, whose editable installs would build again at every import."""
    settings = (
        ["-Csetup-args=-Doptimization=0"] if os.path.exists("meson.build") else ["-Ccmake.build-type=None"]
    )
    own = [*_FROM_THE_TREE, "-Cbuild-dir=" + os.path.abspath(".build"), *settings, "."]
    _uv("--target", _WHEEL, *(["--only-binary", ":all:", release] if release else own))
    register(_WHEEL, graft(_WHEEL, generated=not release))
    return _declared_in(glob.glob(_WHEEL + "/*.dist-info")[0])


def path() -> "dict[str, Any]":
    """For a project that is not a package."""
    folders = [os.path.abspath(folder) for folder in (".", "src", "lib") if os.path.isdir(folder)]
    with open(SITE + "/project.pth", "w") as file:
        file.write("\n".join(folders))
    return {}


def _uv(*arguments: str) -> None:
    options = ["--no-config", "--no-cache", "--no-deps", "--link-mode", "copy", "--python", sys.executable]
    if subprocess.call(["uv", "pip", "install", *options, *arguments]):
        sys.exit(1)


def _declared_in(folder: str) -> "dict[str, Any]":
    import email

    with open(folder + "/METADATA", encoding="utf-8") as file:
        metadata = email.message_from_file(file)
    requires = metadata.get_all("Requires-Dist", [])
    extras = dict.fromkeys(metadata.get_all("Provides-Extra", []), requires)
    return {"name": metadata["Name"], "requires": requires, "extras": extras}


if __name__ == "__main__":
    destination, way, *release = sys.argv[1:]
    record = globals()[way](*release)
    with open(destination, "w") as out:
        json.dump(record, out)
