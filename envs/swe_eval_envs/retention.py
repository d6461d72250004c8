"""What `gc` has to know of layers: which ones running commands hold, and which ones a task runs on."""

import uuid
from collections.abc import Iterable
from typing import TYPE_CHECKING

from swe_eval.records import Record
from swe_eval.store import Store

if TYPE_CHECKING:
    from filelock import BaseFileLock

CLAIMS = "claims"
USES = "uses"


class Use(Record):
    """The layers of one task's environment. The record's time is when it last ran a job."""

    layers: list[str]
    bytecode: str
    """The key of the layer that its controls compile."""


def note_use(store: Store, warm_key: str, layers: Iterable[str], bytecode: str) -> None:
    store.save(USES, warm_key, Use(layers=sorted(set(layers)), bytecode=bytecode))


class Claims:
    """The layers that one command has touched. They stay until this object is dropped, or its process ends."""

    def __init__(self, store: Store) -> None:
        self._store, self._file = store, store.cache / CLAIMS / uuid.uuid4().hex
        self._names: set[str] = set()
        self._alive: BaseFileLock | None = None

    def add(self, name: str) -> None:
        """Waits for a `gc` that is under way, so the layer has to be looked for after this."""
        if name in self._names:
            return
        from filelock import FileLock

        with self._store.gate():
            if self._alive is None:
                self._file.parent.mkdir(parents=True, exist_ok=True)
                self._alive = FileLock(self._file.with_suffix(".lock"), thread_local=False)
                self._alive.acquire()
            with self._file.open("a") as file:
                file.write(f"{name}\n")
        self._names.add(name)


class NoClaims(Claims):
    """For `gc` itself, which reads layers while it holds the gate."""

    def add(self, name: str) -> None:
        pass
