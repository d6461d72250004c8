"""Running one sandbox to its end, within its limits."""

import fcntl
import io
import json
import os
import selectors
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import IO

from swe_eval.errors import PassingFault
from swe_eval.parallel import check_cancelled
from swe_eval.protocols import TREE, Completed, Job, Limits, Stop
from swe_eval_envs.payload import Payload
from swe_eval_envs.recipe import PREFIX
from swe_eval_envs.sandbox import watchdog

_WATCH_EVERY_SEC = 0.1
_STARTED = b"started\n"
_STAMP = "/tmp/.started"


@dataclass(frozen=True)
class Collect:
    """Asks for the files that a run made or changed, as a tar archive."""

    into: IO[bytes]
    only: str = ""
    """Tests for `find`."""


def run(
    bwrap: Sequence[str], job: Job, payload: Payload, collect: Collect | None = None, *, proxied: bool = False
) -> Completed:
    """Run a job's command. A `proxied` one reaches the network through our proxy alone."""
    started = time.monotonic()
    log, channel = io.BytesIO(), io.BytesIO()
    with ExitStack() as held:
        with ExitStack() as given:
            archive = _descriptor_with(payload.archive, given)
            (log_out, log_in), (channel_out, channel_in), (files_out, files_in), (info_out, info_in) = (
                _pipe(held, given) for _ in range(4)
            )
            gate_out, gate_in = _pipe(given, held)
            script = _script(job, payload, archive, channel_in, files_in, collect)
            options = ["--new-session", "--info-fd", str(info_in), "--block-fd", str(gate_out)]
            process = subprocess.Popen(
                [*bwrap, *options, "--", "bash", "-c", script],
                stdin=subprocess.DEVNULL,
                stdout=log_in,
                stderr=log_in,
                pass_fds=(archive, channel_in, files_in, info_in, gate_out),
                env={},
                cwd="/",
                # Ctrl-C must reach only us: a sandbox that it killed would look like failing tests.
                start_new_session=True,
            )
        first = None
        try:
            if info := open(info_out, "rb", closefd=False).read():  # noqa: SIM115
                first = json.loads(info)["child-pid"]
                if proxied:
                    from swe_eval_envs.sandbox.proxy import proxy_in

                    held.enter_context(proxy_in(first))
                with suppress(BrokenPipeError):
                    os.write(gate_in, b"\n")
            sinks = {log_out: log, channel_out: channel, files_out: collect.into if collect else io.BytesIO()}
            stopped = _pump(sinks, files_out, first, job.limits, started)
            if not stopped:
                process.wait()
        finally:
            _end(process, first)
    if process.returncode < 0 and not stopped:
        raise PassingFault(f"The sandbox was killed from outside, by signal {-process.returncode}.")
    if not stopped and not channel.getvalue().startswith(_STARTED):
        raise PassingFault(
            f"The sandbox did not start: {log.getvalue()[-300:].decode(errors='replace').strip()}"
        )
    answer = channel.getvalue().removeprefix(_STARTED)
    return Completed(process.returncode, log.getvalue(), answer, time.monotonic() - started, stopped)


def interact(bwrap: Sequence[str], job: Job, payload: Payload) -> int:
    with ExitStack() as given:
        archive = _descriptor_with(payload.archive, given)
        script = f"tar -xf - -C / <&{archive} && exec {archive}<&- && {payload.prepare} || exit\n{job.command}\nexit"
        if not sys.stdin.isatty():
            return subprocess.call([*bwrap, "--new-session", "--", "bash", "-c", script], pass_fds=[archive])
        import pty

        # A terminal of its own, because code that shares the user's could type into it.
        columns, rows = os.get_terminal_size(sys.stdin.fileno())
        os.set_inheritable(archive, True)
        terminal = ["--setenv", "TERM", os.environ.get("TERM", "xterm")]
        command = [*bwrap, *terminal, "--", "bash", "-c", f"stty rows {rows} cols {columns}\n{script}"]
        return os.waitstatus_to_exitcode(pty.spawn(["env", "-i", *command]))


def _script(
    job: Job, payload: Payload, archive: int, channel: int, files: int, collect: Collect | None
) -> str:
    lines = [
        "echo 1000 > /proc/self/oom_score_adj",
        f"ulimit -c 0 -u {2 * job.limits.processes} -f {2048 * job.limits.written_mb} 2> /dev/null",
        "ulimit -Sn 4096 2> /dev/null; umask 022",
        f"tar -xf - -C / <&{archive} && {payload.prepare} || exit",
        f"exec {archive}<&- 3>&{channel} {channel}>&-",
        f"echo {_STARTED.decode().strip()} >&3",
        # The kernel dates files by a coarse clock, which has to tick before anything counts as newer.
        *([f": > {_STAMP}; sleep 0.01"] if collect else []),
        f"(eval {shlex.quote(job.command)}\nexit) {files}>&-",
        "status=$?",
    ]
    if collect:
        lines += [
            "kill -9 -1 2> /dev/null; cd /",
            f"/usr/bin/find {PREFIX[1:]} {TREE[1:]} {collect.only} -cnewer {_STAMP} -print0 |"
            f" /bin/tar -cf - --null --no-recursion --hard-dereference -T - >&{files}",
        ]
    return "\n".join([*lines, "exit $status"])


def _pump(
    sinks: Mapping[int, IO[bytes]], files: int, first: int | None, limits: Limits, started: float
) -> Stop | None:
    """Copy each pipe into its sink until all have closed, or a limit is passed."""
    watched = started
    with selectors.DefaultSelector() as selector:
        for pipe in sinks:
            selector.register(pipe, selectors.EVENT_READ)
        while selector.get_map():
            for key, _ in selector.select(_WATCH_EVERY_SEC):
                if not sinks[key.fd].write(os.read(key.fd, 2**20)):
                    selector.unregister(key.fd)
                if (
                    sinks[key.fd].tell()
                    > (limits.written_mb if key.fd == files else limits.output_mb) * 2**20
                ):
                    return "too_much_written" if key.fd == files else "too_much_output"
            if (now := time.monotonic()) - watched >= _WATCH_EVERY_SEC:
                watched = now
                check_cancelled()
                if now - started > limits.timeout_sec:
                    return "timeout"
                if first and (stop := watchdog.exceeded(first, limits)):
                    return stop
    return None


def _end(process: "subprocess.Popen[bytes]", first: int | None) -> None:
    """The death of a sandbox's first process takes all the others with it."""
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.kill(first or process.pid, signal.SIGKILL)
        process.wait()


def _high(descriptor: int, owner: ExitStack) -> int:
    """The descriptor, moved clear of the low numbers that the script uses, and closed with `owner`."""
    moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 20)
    os.close(descriptor)
    owner.callback(os.close, moved)
    return moved


def _pipe(reader: ExitStack, writer: ExitStack) -> tuple[int, int]:
    read_end, write_end = os.pipe()
    # Programs reopen /dev/stdout, which the sandbox's user may not do to a pipe of root's.
    os.fchmod(write_end, 0o622)
    return _high(read_end, reader), _high(write_end, writer)


def _descriptor_with(content: bytes, owner: ExitStack) -> int:
    import tempfile

    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        return _high(os.dup(file.fileno()), owner)
