"""The only way out of a build's network: an HTTP proxy that does not lead to this machine."""

import ipaddress
import select
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from swe_eval.errors import PassingFault

PORT = 3128
VARIABLES = dict.fromkeys(
    ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{PORT}"
)

_CONNECT_SEC = 30
_IDLE_SEC = 300


@contextmanager
def proxy_in(first_process: int) -> Iterator[None]:
    """Serve on the loopback port of the sandbox that a process is in."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        program = [sys.executable, "-I", "-S", str(Path(__file__).with_name("listen.py"))]
        arguments = map(str, (first_process, PORT, theirs.fileno()))
        done = subprocess.run(
            [*program, *arguments], pass_fds=[theirs.fileno()], capture_output=True, text=True
        )
        if done.returncode:
            raise PassingFault(f"Cannot give the sandbox its proxy: {done.stderr.strip()[-200:]}")
        listener = socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
    with listener:
        listener.set_inheritable(False)
        accepting = threading.Thread(target=_accept, args=(listener,), daemon=True)
        accepting.start()
        try:
            yield
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            accepting.join()


def _accept(listener: socket.socket) -> None:
    with suppress(OSError):
        while True:
            threading.Thread(target=_serve, args=(listener.accept()[0],), daemon=True).start()


def _serve(client: socket.socket) -> None:
    with client, suppress(OSError, ValueError):
        client.settimeout(_IDLE_SEC)
        request = b""
        while b"\r\n\r\n" not in request:
            if not (more := client.recv(65536)) or len(request) > 65536:
                return
            request += more
        head, _, body = request.partition(b"\r\n\r\n")
        first_line, *headers = head.decode("latin-1").split("\r\n")
        method, target, version = first_line.split()
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        try:
            server = _connect(url.hostname or "", url.port or 80)
        except OSError as error:
            status = "403 Forbidden" if isinstance(error, PermissionError) else "502 Bad Gateway"
            client.sendall(f"HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{error}\n".encode())
            return
        with server:
            if method == "CONNECT":
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                path = url._replace(scheme="", netloc="").geturl() or "/"
                kept = [line for line in headers if not line.lower().startswith(("connection:", "proxy-"))]
                lines = [f"{method} {path} {version}", *kept, "Connection: close", "", ""]
                server.sendall("\r\n".join(lines).encode("latin-1"))
            server.sendall(body)
            _relay(client, server)


def _connect(host: str, port: int) -> socket.socket:
    """The address that was checked is the one used, so a name cannot change its answer in between."""
    failure: OSError = PermissionError(f"{host} is this machine or its link, which builds may not reach")
    for family, _, _, _, address in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM):
        if not _is_local(family, str(address[0])):
            try:
                return socket.create_connection((str(address[0]), port), _CONNECT_SEC)
            except OSError as error:
                failure = error
    raise failure


def _is_local(family: socket.AddressFamily, text: str) -> bool:
    address = ipaddress.ip_address(text)
    if mapped := getattr(address, "ipv4_mapped", None):
        return _is_local(socket.AF_INET, str(mapped))
    if address.is_loopback or address.is_link_local or address.is_unspecified or address.is_multicast:
        return True
    # Only this machine's own addresses can be bound.
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.bind((text, 0))
        return True
    return False


def _relay(one: socket.socket, other: socket.socket) -> None:
    ends = {one.fileno(): (one, other), other.fileno(): (other, one)}
    waiting = select.poll()
    for end in (one, other):
        end.settimeout(_IDLE_SEC)
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        waiting.register(end, select.POLLIN)
    while ready := waiting.poll(1000 * _IDLE_SEC):
        for descriptor, _ in ready:
            source, sink = ends[descriptor]
            if not (data := source.recv(2**18)):
                return
            sink.sendall(data)
