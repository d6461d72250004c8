"""Noticing that the code under test has changed the runner, the probe or the test files."""

import os
import sys
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

_CODE = (types.FunctionType, types.BuiltinFunctionType, type, classmethod, staticmethod, property)


class Watch:
    """What it finds counts only where the gold patch's run did not find the same."""

    def __init__(self, files: "Iterable[str]") -> None:
        self.root = os.getcwd() + os.sep
        self._stamps = {path: self._stamp(path) for path in files}
        self._before = []  # type: list[tuple[str, Any, dict[str, tuple[Any, Any]]]]
        self._found = set()  # type: set[str]

    def remember(self, *packages: str) -> None:
        """Note the functions and classes of imported packages. The project's own are free to change."""
        for name, module in list(sys.modules.items()):
            inside = (getattr(module, "__file__", None) or "").startswith(self.root)
            if name.partition(".")[0] in packages and not inside:
                for label, owner in _owners(name, module):
                    self._before.append((label, owner, _code_in(owner)))

    def check(self) -> None:
        for label, owner, before in self._before:
            now = _code_in(owner)
            names = set(before) | set(now) if isinstance(owner, type) else before
            for name in names:
                old, new = before.get(name, (None, None)), now.get(name, (None, None))
                if old[0] is not new[0] or old[1] is not new[1]:
                    self.note("replaced {}.{}".format(label, name))

    def check_methods(self, *modules: str) -> None:
        """For a runner inside the project, which loads too late to be remembered: find grafted methods."""
        for name in modules:
            module = sys.modules.get(name)
            for label, owner in _owners(name, module) if module else ():
                for method, (_, code) in _code_in(owner).items() if owner is not module else ():
                    if code and code.co_filename != getattr(module, "__file__", None):
                        self.note("replaced {}.{}".format(label, method))

    def note(self, finding: str) -> None:
        self._found.add(finding)

    def findings(self) -> "list[str]":
        self.check()
        for path, stamp in self._stamps.items():
            if self._stamp(path) != stamp:
                self.note("rewrote " + path)
        return sorted(self._found)

    def _stamp(self, path: str) -> "bytes | None":
        try:
            with open(self.root + path, "rb") as file:
                return file.read()
        except OSError:
            return None


def _owners(name: str, module: "Any") -> "Iterator[tuple[str, Any]]":
    yield name, module
    for attribute, value in list(vars(module).items()):
        if issubclass(type(value), type) and vars(value).get("__module__") == name:
            yield name + "." + attribute, value


def _code_in(owner: "Any") -> "dict[str, tuple[Any, Any]]":
    found = {}
    for name, value in list(vars(owner).items()):
        if issubclass(type(value), _CODE):
            function = value.__func__ if type(value) in (classmethod, staticmethod) else value
            found[name] = (value, function.__code__ if type(function) is types.FunctionType else None)
    return found
