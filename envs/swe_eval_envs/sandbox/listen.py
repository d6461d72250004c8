"""A program that opens a listening socket inside a sandbox's network, and hands it back to its parent.

It is a process of its own because one with threads cannot enter a user namespace.
Arguments: the sandbox's first process, the port, and the descriptor of a Unix socket.
"""

import ctypes
import fcntl
import os
import socket
import sys

_NS_GET_USERNS = 0xB701


def main(process: int, port: int, parent: int) -> None:
    network = os.open(f"/proc/{process}/ns/net", os.O_RDONLY)
    for namespace in (fcntl.ioctl(network, _NS_GET_USERNS), network):
        if ctypes.CDLL(None, use_errno=True).setns(namespace, 0):
            sys.exit(os.strerror(ctypes.get_errno()))
    listener = socket.create_server(("", port), backlog=128)
    socket.send_fds(socket.socket(fileno=parent), [b"."], [listener.fileno()])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
