"""The probe's line to the grader, apart from anything that tests print."""

import fcntl
import json
import os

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
        self._write, self._encode, self._current_process = os.write, json.JSONEncoder().encode, os.getpid

    def send(self, **event: object) -> None:
        if self._current_process() == self._process:
            data = ("\n" + self._word + self._encode(event) + "\n").encode("ascii")
            while data:
                data = data[self._write(self._descriptor, data) :]

    def result(self, test: str, status: str, detail: str = "", title: str = "") -> None:
        self.send(test=test, status=status, detail=detail[:_DETAIL_CHARACTERS], title=title)

    def problem(self, where: str, detail: str) -> None:
        """Something that kept tests from running, such as a module that cannot be imported."""
        self.send(problem=where, detail=detail[-_DETAIL_CHARACTERS:])


def describe(error: "BaseException | None") -> str:
    try:
        return "{}: {}".format(type(error).__name__, error)
    except Exception:
        return type(error).__name__
