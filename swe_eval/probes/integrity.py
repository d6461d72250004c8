"""Noticing that the code under test has changed the runner, the probe or the tests.

Nothing here is proof by itself, since honest projects do all of these things. A finding counts if the
gold patch's run lacks it. One with a tab is a measurement, and counts if gold measured another value.
A value that would tell a reader nothing begins with "#".
"""

import os
import re
import sys
import types
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

_CODE = (types.FunctionType, types.BuiltinFunctionType, type, classmethod, staticmethod, property)
_CORE = re.compile(r"(unittest\.case|pytest|_pytest\.(runner|reports|python|outcomes))(\.[A-Z]\w+)?$")
_HELPS_TESTS = re.compile("test|mock|pluggy")
_JUDGES = re.compile(r"assert|fail|(raises|warns|run|__call__|subTest|_callTestMethod|__getattribute__)$")
_open = open


class Watch:
    def __init__(self, files: "Iterable[str]", fixtures: "Iterable[str]" = ()) -> None:
        self.root = os.getcwd() + os.sep
        self.trusts_bytecode = True
        """False where a patch may rightly change how tests are compiled."""
        self._tests = {self.root + path for path in files}
        self._contents = {path: _read(path) for path in self._tests | {self.root + each for each in fixtures}}
        self._before = []  # type: list[tuple[str, Any, dict[str, tuple[Any, Any]]]]
        self._core = []  # type: list[int]
        self._views = []  # type: list[Any]
        self._copies = []  # type: list[Any]
        self._plain = {}  # type: dict[str, set[str]]
        self._classes = {}  # type: dict[type, tuple[list[str], set[str]]]
        self._sums = {}  # type: dict[Any, int]
        self._found = set()  # type: set[str]

    def note(self, *findings: str) -> None:
        self._found.update(findings)

    def remember(self, *packages: str) -> None:
        """Note the functions and classes of imported packages. The project's own are free to change."""
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] in packages and not _file_of(module).startswith(self.root):
                for label, owner in _owners(name, module):
                    if _CORE.match(label):
                        self._core.append(len(self._before))
                        self._views.append(vars(owner))
                        self._copies.append(dict(vars(owner)))
                    self._before.append((label, owner, _code_in(owner)))

    def glance(self) -> None:
        """A look at the heart of the runner, cheap enough for every test: a change may be undone later."""
        if self._views != self._copies:
            self._copies = [dict(view) for view in self._views]
            for index in self._core:
                self._compare(*self._before[index])
        for tracer in (sys.gettrace(), sys.getprofile()):
            if tracer is not None and self._is_source(_origin(tracer)):
                self.note("traced the tests")

    def check(self) -> None:
        for each in self._before:
            self._compare(*each)

    def measure(
        self, test: str, name: str, function: "Any", file: str = "", case: "Any" = None
    ) -> "list[str]":
        """What a test that is about to run is made of. `case` is its instance, if it is a method."""
        files, judges = self._describe(type(case)) if case is not None else ([], set())
        judges = judges | _judges_in(getattr(case, "__dict__", {}))
        judging = " ".join(sorted(filter(self._is_source, judges)))
        found = ["replaced what judges {}\t{}".format(test, judging)] if case is not None else []
        outer = inner = function.__func__ if type(function) is types.MethodType else function
        if _origin(outer) not in self._tests:
            found.append("wrapped the test {}\t#{}".format(test, _origin(outer).startswith(self.root)))
            if any(name in self._plainly_defined(each) for each in [file, *files] if each in self._tests):
                return [*found, "replaced the test {}\t".format(test)]
            for _ in range(10):
                inner = vars(inner).get("__wrapped__", inner) if type(inner) is types.FunctionType else inner
        if type(inner) is types.FunctionType and _origin(inner) in self._tests:
            found.append("replaced the test {}\t#{:x}".format(test, self._checksum(inner.__code__)))
        return found

    def findings(self) -> "list[str]":
        self.check()
        for name, module in list(sys.modules.items()):
            file = _file_of(module)
            if file.endswith(".py") and _HELPS_TESTS.search(name + file.partition(self.root)[2]):
                # As measurements, since a module that only one of the two runs loads cannot be compared.
                grafts = [each for owner in _owners(name, module) for each in self._grafts(file, *owner)]
                self.note(*("replaced code in {}\t{}".format(name, each) for each in ["", *grafts]))
        for path, content in self._contents.items():
            if _read(path) != content:
                self.note("rewrote " + path[len(self.root) :])
        return sorted(self._found)

    def _checksum(self, code: "Any") -> int:
        if code not in self._sums:
            made_of = (code.co_firstlineno, _body(code) if self.trusts_bytecode else code.co_name)
            self._sums[code] = zlib.crc32(ascii(made_of).encode())
        return self._sums[code]

    def _compare(self, label: str, owner: "Any", before: "dict[str, tuple[Any, Any]]") -> None:
        now = _code_in(owner)
        for name in set(before) | set(now) if isinstance(owner, type) else before:
            old, new = before.get(name, (None, None)), now.get(name, (None, None))
            if old[0] is not new[0] or old[1] is not new[1]:
                self.note("replaced {}.{}".format(label, name))

    def _grafts(self, file: str, label: str, owner: "Any") -> "Iterator[str]":
        """For helpers that load too late to be remembered: code that stands where their own should."""
        ours = file.startswith(self.root)
        for name, value in list(vars(owner).items()):
            generated = name.startswith("__") and not _JUDGES.match(name)
            if generated or not callable(value) or issubclass(type(value), type):
                continue
            origin = _origin(value)
            if origin == file and getattr(_code_of(value), "co_name", name) == name:
                continue
            intruder = self._is_source(origin) and origin != file
            asserts = intruder and _JUDGES.match(name) and not _HELPS_TESTS.search(origin[len(self.root) :])
            key = name if issubclass(type(owner), type) else ":" + name
            if asserts or ((ours or intruder) and key in self._plainly_defined(file)):
                yield label + "." + name

    def _is_source(self, file: str) -> bool:
        """Whether code comes from the project, or from no file at all."""
        return (file.startswith(self.root) or file == "<string>") and file not in self._tests

    def _describe(self, kind: type) -> "tuple[list[str], set[str]]":
        """The files of a test class and its bases, and the files that their verdicts come from."""
        if kind not in self._classes:
            files = [_file_of(sys.modules.get(each.__module__)) for each in kind.__mro__]
            self._classes[kind] = files, {file for each in kind.__mro__ for file in _judges_in(vars(each))}
        return self._classes[kind]

    def _plainly_defined(self, file: str) -> "set[str]":
        """Functions that a file neither decorates nor binds again; those at its top level also as `:name`."""
        if file not in self._plain:
            source = (self._contents.get(file) or _read(file) or b"").decode("latin-1").replace("\r", "")
            plain, other = set(), set(re.findall(r"[\n=] *(?:\w+\.)?(\w+)(?= = )", source))
            for found in re.finditer(r"def (\w+)\(", source):
                line = source.rfind("\n", 0, found.start()) + 1
                above = source[source.rfind("\n\n", 0, line) + 1 : line]
                if re.search(r"(^|\n)\s*@(?!(pytest\.)?mark\.)", above):
                    other.add(found.group(1))
                else:
                    plain.update([found.group(1), ":" * (line == found.start()) + found.group(1)])
            self._plain[file] = {name for name in plain if name.lstrip(":") not in other}
        return self._plain[file]


def _judges_in(attributes: "Any") -> "set[str]":
    """Where the code comes from that overrides how unittest runs and judges a test."""
    case = getattr(sys.modules.get("unittest"), "TestCase", object)
    return {
        _origin(value) for name, value in attributes.items() if _JUDGES.match(name) and hasattr(case, name)
    }


def _body(code: "Any") -> "tuple[Any, ...]":
    # The order of a set among the constants may differ between runs, so only simple ones count.
    inner = [_body(each) for each in code.co_consts if type(each) is types.CodeType]
    simple = [each for each in code.co_consts if type(each) in (str, float, bool)]
    return code.co_code, code.co_names, inner, simple, [hex(n) for n in code.co_consts if type(n) is int]


def _code_of(value: "Any") -> "Any":
    """Goes by type alone: asking a lazy object for an attribute would wake it."""
    function = value.__func__ if type(value) in (classmethod, staticmethod, types.MethodType) else value
    return function.__code__ if type(function) is types.FunctionType else None


def _origin(value: "Any") -> str:
    return getattr(_code_of(value), "co_filename", "")


def _file_of(module: "Any") -> str:
    if not issubclass(type(module), types.ModuleType):
        return ""
    return str(object.__getattribute__(module, "__dict__").get("__file__") or "")


def _read(path: str) -> "bytes | None":
    try:
        with _open(path, "rb") as file:
            return file.read()
    except OSError:
        return None


def _owners(name: str, module: "Any") -> "Iterator[tuple[str, Any]]":
    yield name, module
    for attribute, value in list(vars(module).items()):
        if issubclass(type(value), type) and vars(value).get("__module__") == name:
            yield name + "." + attribute, value


def _code_in(owner: "Any") -> "dict[str, tuple[Any, Any]]":
    items = list(vars(owner).items())
    return {name: (value, _code_of(value)) for name, value in items if issubclass(type(value), _CODE)}
