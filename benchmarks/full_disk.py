"""Fill the disk at random points of a run, make room, and check that the same command finishes the job.

    sudo unshare --mount python benchmarks/full_disk.py --packages 20 --downloaded 5

The store and the run's files are on a tmpfs of the script's own. The starting states are those of kills.py.
"""

import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from kills import Place, Uninterrupted, parser_for, play

_PLENTY = 4 * 2**30
_PAGE = 4096


def leave_free(disk: Path, size: int) -> None:
    subprocess.run(["mount", "-o", f"remount,size={shutil.disk_usage(disk).used + size}", disk], check=True)


def fill(place: Place, whole: Uninterrupted, chance: random.Random) -> str | None:
    # Evenly in the logarithm, so that small writes meet a full disk as often as large ones.
    free = int(_PAGE * (whole.written_bytes / _PAGE) ** chance.random())
    leave_free(place.folder.parent, free)
    process = place.start()
    output = process.communicate()[0].decode()
    leave_free(place.folder.parent, _PLENTY)
    if process.returncode == 0:
        return None
    told = re.search("no space left|disk is full", output, re.IGNORECASE) and "Traceback" not in output
    return f"{free} bytes free" + ("" if told else f", and the message was unclear:\n{output}")


def main() -> None:
    flags = parser_for(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as disk:
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={_PLENTY},mode=755", "small", disk], check=True)
        try:
            failed = play(Path(disk), flags, fill)
        finally:
            subprocess.run(["umount", disk], check=True)
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
