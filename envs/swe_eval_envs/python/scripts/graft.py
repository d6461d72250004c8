"""Puts the extension modules of an unpacked wheel into the tree, beside their Python sources."""

import os
import shutil
import sysconfig

SITE = sysconfig.get_paths()["purelib"]
_ROOTS = ("src", "lib", "python", ".")


def graft(wheel: str, generated: bool) -> str:
    """Copy the binaries, and also the `generated` files that the tree lacks. Gives the import root."""
    tops = [name for name in sorted(os.listdir(wheel)) if name != "bin" and not name.endswith(".dist-info")]
    root = next((root for root in _ROOTS if any(os.path.isdir(os.path.join(root, top)) for top in tops)), ".")
    for folder, _, names in os.walk(wheel):
        for name in names:
            path = os.path.relpath(os.path.join(folder, name), wheel)
            target = os.path.join(root, path)
            binary = name.endswith(".so") or ".so." in name
            lacking = not os.path.exists(target) and (generated or name == "_version.py")
            if path.split("/")[0] in tops and (binary or lacking):
                os.makedirs(os.path.dirname(target), exist_ok=True)
                shutil.copy(os.path.join(folder, name), target)
    return os.path.abspath(root)


def register(wheel: str, root: str) -> None:
    """Make the tree importable under the wheel's name."""
    for name in os.listdir(wheel):
        if name.endswith(".dist-info"):
            shutil.rmtree(os.path.join(SITE, name), ignore_errors=True)
            shutil.copytree(os.path.join(wheel, name), os.path.join(SITE, name))
    with open(SITE + "/project.pth", "w") as file:
        file.write(root)
