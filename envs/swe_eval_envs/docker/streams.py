"""A container's standard streams, over whichever kind of connection the engine has."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from docker.utils.socket import frames_iter

from swe_eval_envs.docker.engine import Engine

OUTPUT, ERRORS = 1, 2


class Streams:
    def __init__(self, connection: Any, terminal: bool) -> None:
        self.connection = connection
        self.frames: Iterator[tuple[int, bytes]] = frames_iter(connection, terminal)
        """Pieces of `OUTPUT` and `ERRORS`, until the container ends."""
        # Over a Unix socket or plain TCP, the client gives a reader that wraps the socket.
        self._socket = connection._sock if isinstance(connection, socket.SocketIO) else connection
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
        self.connection._response.close()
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
