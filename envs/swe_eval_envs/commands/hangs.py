"""Ending a suite that has hung. A wrong version of a package can cause that, and the timeout is half an hour."""

import shlex

from swe_eval.protocols import Completed

IDLE_SEC = 120
"""How long all processes of a sandbox may wait without doing anything."""

_MARK = "swe-eval: the tests have hung"
_WATCH = """watch_tests() {
  local idle=0 last=0 ticks file line
  while sleep 1 && kill -0 $1; do
    ticks=0
    for file in /proc/[0-9]*/stat; do
      [[ $file != /proc/$BASHPID/stat ]] && read -r line < $file || continue
      line=(${line##*) })
      # Time spent, and whether it is waiting for a processor or a disk, as it may on a busy machine.
      (( ticks += line[11] + line[12] ))
      [[ ${line[0]} == [RD] ]] && idle=0
    done
    (( idle = ticks == last ? idle + 1 : 0, last = ticks, idle > $2 )) && echo "$3" && kill -KILL $1
  done
}"""


def watched(command: str) -> str:
    """The same command, in the foreground and with no child that it did not start itself."""
    watch = f"(watch_tests $tests {IDLE_SEC} {shlex.quote(_MARK)} 2> /dev/null 3>&- &)"
    return f"{_WATCH}\n(tests=$BASHPID; {watch}; exec bash -c {shlex.quote(command)})"


def has_hung(completed: Completed) -> bool:
    return completed.exit_code != 0 and _MARK.encode() in completed.output[-2000:]
