"""A container's standard streams, over whichever kind of connection the engine has."""

import socket
import struct
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from docker.utils.socket import read

from swe_eval_envs.docker.engine import Engine

OUTPUT, ERRORS = 1, 2
_FRAME = struct.Struct(">BxxxI")


def unframed(pieces: Iterable[bytes], header: struct.Struct) -> Iterator[tuple[int, bytes]]:
    """The messages in a stream. Each has a header with a number and its length."""
    unread = bytearray()
    for piece in pieces:
        unread += piece
        while len(unread) >= header.size:
            number, size = header.unpack_from(unread)
            if len(unread) < (end := header.size + size):
                break
            yield number, bytes(unread[header.size : end])
            del unread[:end]


class Streams:
    def __init__(self, connection: Any, terminal: bool) -> None:
        self.connection = connection
        # The client's own reader takes a header alone, and then waits for what TLS has already decrypted.
        pieces = iter(lambda: read(connection, 2**18) or b"", b"")
        self.frames = ((OUTPUT, piece) for piece in pieces) if terminal else unframed(pieces, _FRAME)
        """Pieces of `OUTPUT` and `ERRORS`, until the container ends."""
        # Over a Unix socket or plain TCP, the client gives a reader that wraps the socket.
        self._socket = getattr(connection, "_sock", connection)
        self._sending = threading.Lock()

    def send(self, data: bytes) -> None:
        """Write to the container's input, if it is still there to read."""
        with self._sending, suppress(OSError):
            self._socket.sendall(data)

    def end_input(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        getattr(self.connection, "_response", self.connection).close()
        self._socket.close()


@contextmanager
def started(engine: Engine, container: str, *, terminal: bool = False) -> Iterator[Streams]:
    """Start a container that was made with `stdin_open`, and miss none of its output."""
    wanted = dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
    streams = Streams(engine.api.attach_socket(container, wanted), terminal)
    try:
        engine.api.start(container)
        yield streams
    finally:
        streams.close()
