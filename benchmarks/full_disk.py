"""Fill the disk at random points of a run, make room, and check that the same command finishes the job.

    sudo unshare --mount python benchmarks/full_disk.py --packages 20 --downloaded 5

The store and the run's files are on a tmpfs of the script's own. The starting states are those of kills.py.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from kills import STATES, Place, check_resumed, starting_states

_PLENTY = 4 * 2**30
_PAGE = 4096


def leave_free(disk: Path, size: int) -> None:
    subprocess.run(["mount", "-o", f"remount,size={shutil.disk_usage(disk).used + size}", disk], check=True)


def one_round(place: Place, disk: Path, free: int, expected: dict[str, object]) -> int:
    """Gives the exit status of the run that had too little room."""
    leave_free(disk, free)
    process = place.start()
    output = process.communicate()[0].decode()
    leave_free(disk, _PLENTY)
    told = process.returncode == 0 or "space left" in output.lower() or "disk is full" in output
    assert told and "Traceback" not in output and "the grader failed" not in output, output
    check_resumed(place, expected)
    return process.returncode


def rounds(disk: Path, counts: dict[str, int], chance: random.Random) -> int:
    """Gives the number of rounds that failed."""
    places, expected = starting_states(disk)
    failed = 0
    for state, count in counts.items():
        sample, before = places[state].copy("round"), shutil.disk_usage(disk).used
        sample.finish()
        needed, stopped = shutil.disk_usage(disk).used - before, 0
        for _ in range(count):
            # Evenly in the logarithm, so that small writes meet a full disk as often as large ones.
            free = int(_PAGE * (needed / _PAGE) ** chance.random())
            try:
                stopped += one_round(places[state].copy("round"), disk, free, expected) != 0
            except AssertionError as fault:
                failed += 1
                print(f"{state}, with {free} bytes free: {fault}", flush=True)
        print(f"{state}: {count} rounds, of which {stopped} stopped and were finished later", flush=True)
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for state in STATES:
        parser.add_argument(f"--{state}", type=int, default=0, metavar="N", help="rounds from this state")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    counts = {state: count for state in reversed(STATES) if (count := getattr(flags, state))}
    with tempfile.TemporaryDirectory() as disk:
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={_PLENTY},mode=755", "small", disk], check=True)
        try:
            failed = rounds(Path(disk), counts, random.Random(flags.seed))
        finally:
            subprocess.run(["umount", disk], check=True)
    print(
        f"{sum(counts.values()) - failed} of {sum(counts.values())} resumed runs equal the uninterrupted one"
    )
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
