"""Giving a sandbox a terminal of its own, because code that shares the user's could type into it."""

import os
import select
import subprocess
import sys
import termios
import tty
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from swe_eval_envs.layers.pool import GUEST_ID, is_root

_RESIZE_EVERY_SEC = 0.1


def run_on_terminal(command: Sequence[str], descriptors: Sequence[int]) -> int:
    """Relay between the user's terminal and a new one, which the command has to make its own."""
    keyboard = sys.stdin.fileno()
    modes = termios.tcgetattr(keyboard)
    with ExitStack() as held:
        ours, theirs = os.openpty()
        held.callback(os.close, ours)
        with open(theirs, "rb", buffering=0):
            # Programs reopen /dev/stdout, which the sandbox's user may not do to a terminal of root's.
            if is_root():
                os.fchown(theirs, GUEST_ID, -1)
            termios.tcsetwinsize(ours, termios.tcgetwinsize(keyboard))
            process = subprocess.Popen(
                command,
                stdin=theirs,
                stdout=theirs,
                stderr=theirs,
                pass_fds=descriptors,
                env={},
                start_new_session=True,
            )
        held.callback(process.kill)
        held.callback(termios.tcsetattr, keyboard, termios.TCSADRAIN, modes)
        tty.setraw(keyboard, termios.TCSANOW)
        # Reading fails once the last program has closed the terminal.
        with suppress(OSError):
            _relay(keyboard, ours)
        return process.wait()


def _relay(keyboard: int, terminal: int) -> None:
    # A long paste must not block us while the other side waits for its output to be read.
    os.set_blocking(terminal, False)
    typed = b""
    while True:
        readable, writable, _ = select.select(
            [keyboard, terminal], [terminal] * bool(typed), [], _RESIZE_EVERY_SEC
        )
        termios.tcsetwinsize(terminal, termios.tcgetwinsize(keyboard))
        if terminal in readable:
            sys.stdout.buffer.write(os.read(terminal, 65536))
            sys.stdout.buffer.flush()
        if writable:
            typed = typed[os.write(terminal, typed) :]
        if keyboard in readable:
            typed += os.read(keyboard, 65536)
