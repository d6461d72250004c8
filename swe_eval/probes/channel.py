"""The probe's line to the grader, apart from anything that tests print."""

import fcntl
import os
from json.encoder import encode_basestring_ascii as _quoted

_DETAIL_CHARACTERS = 600


class Channel:
    """Writes one JSON object to a line, each behind a word that only this run's plan holds."""

    def __init__(self, word: str) -> None:
        self._word = word
        self._process = os.getpid()
        # Tests that reuse low descriptors, and the programs that they start, cannot reach it up here.
        self._descriptor = fcntl.fcntl(3, fcntl.F_DUPFD_CLOEXEC, 700)
        os.close(3)
        # Tests may mock these while a result is being sent.
        self._write, self._facts, self._current_process = os.write, os.fstat, os.getpid
        self._pipe = os.fstat(self._descriptor).st_ino

    def send(self, **event: "str | list[str]") -> None:
        # Code that has put a pipe of its own in our place must not learn the word.
        if self._current_process() == self._process and self._facts(self._descriptor).st_ino == self._pipe:
            fields = ",".join(_quoted(name) + ":" + _encode(value) for name, value in event.items())
            data = ("\n" + self._word + "{" + fields + "}\n").encode("ascii")
            while data:
                data = data[self._write(self._descriptor, data) :]

    def result(self, test: str, status: str, detail: str = "", title: str = "") -> None:
        self.send(test=test, status=status, detail=detail[:_DETAIL_CHARACTERS], title=title)

    def problem(self, where: str, detail: str) -> None:
        """Something that kept tests from running, such as a module that cannot be imported."""
        self.send(problem=where, detail=detail[-_DETAIL_CHARACTERS:])


def _encode(value: "str | list[str]") -> str:
    """The json module's own encoder looks up its parts on each call, and so could be changed under us."""
    return "[" + ",".join(map(_quoted, value)) + "]" if isinstance(value, list) else _quoted(value)


def describe(error: "BaseException | None") -> str:
    try:
        return "{}: {}".format(type(error).__name__, error)
    except Exception:
        return type(error).__name__
