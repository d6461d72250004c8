"""What the grader itself costs on a large run: the time with every verdict cached, and its peak memory.

    python benchmarks/overhead.py tasks.jsonl -- --repos ~/clones

The data set is graded once, with gold as the prediction. Its gradable rows are then repeated under new
ids up to each size. Options after `--` go to `swe-eval evaluate`.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from swe_eval.data.datasets import load_dataset
from swe_eval.data.selection import Selection
from swe_eval.data.tasks import Task
from swe_eval.store import Store

# The kernel's figure for a waited-for process would include its sandboxes, which are not the grader's.
_MEASURED = """
import atexit, pathlib
atexit.register(lambda: pathlib.Path("status").write_text(pathlib.Path("/proc/self/status").read_text()))
from swe_eval.cli.app import main
main()
"""


class Measured(NamedTuple):
    seconds: float
    peak_mib: float
    report: dict[str, Any]


def evaluate(tasks: Path, folder: Path, options: Sequence[str]) -> Measured:
    """One whole command, from the start of its interpreter to its exit."""
    folder.mkdir(exist_ok=True)
    arguments = ["evaluate", str(tasks), "-p", str(tasks.with_suffix(".gold")), "--run-id", "x", *options]
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", _MEASURED, *arguments], cwd=folder, capture_output=True)
    seconds = time.perf_counter() - started
    if done.returncode:
        sys.exit(f"The command failed:\n{(done.stdout + done.stderr).decode()[-3000:]}")
    peak_kib = int((folder / "status").read_text().partition("VmHWM:")[2].split()[0])
    return Measured(seconds, peak_kib / 1024, json.loads((folder / "gold.x.json").read_text()))


def write_inputs(path: Path, tasks: Sequence[Task], size: int) -> Path:
    with path.open("w") as rows, path.with_suffix(".gold").open("w") as predictions:
        for number, task in zip(range(size), itertools.cycle(tasks)):
            row = task.model_dump()
            row["instance_id"] += f"-copy{number // len(tasks)}" if number >= len(tasks) else ""
            prediction = {"instance_id": row["instance_id"], "model_name_or_path": "gold"}
            print(json.dumps(row, default=str), file=rows)
            print(json.dumps(prediction | {"model_patch": row["patch"]}), file=predictions)
    return path


def show(what: str, runs: Sequence[Measured]) -> None:
    seconds = [run.seconds for run in runs]
    spread = f" (median of {len(runs)}, {min(seconds):.2f} to {max(seconds):.2f})" if len(runs) > 1 else ""
    peak = max(run.peak_mib for run in runs)
    print(f"  {what:<34}{peak:5.0f} MiB {statistics.median(seconds):8.2f} s{spread}", flush=True)


def main() -> None:
    own = list(itertools.takewhile(lambda word: word != "--", sys.argv[1:]))
    # The commands run in scratch folders, from which a relative path would lead nowhere.
    options = [
        str(Path(word).resolve()) if Path(word).is_dir() else word for word in sys.argv[len(own) + 2 :]
    ]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset")
    parser.add_argument("-i", "--instance", action="append", default=[], help="ids, a glob or a file of ids")
    parser.add_argument("--sizes", type=int, nargs="+", default=[500, 5000])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--uncached", action="store_true", help="also run every test, at each size")
    flags = parser.parse_args(own)
    # An installed package has its bytecode. The first run writes it for a checkout.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    tasks = Selection(ids=flags.instance).apply(load_dataset(flags.dataset), Store.default())

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        first = evaluate(write_inputs(scratch / "all.jsonl", tasks, len(tasks)), scratch / "first", options)
        tasks = [task for task in tasks if task.instance_id in first.report["completed_ids"]]
        print(f"{first.report['total_instances']} rows, of which {len(tasks)} are gradable")
        show("first run, building what it must", [first])
        for size in flags.sizes:
            rows, folder = write_inputs(scratch / f"{size}.jsonl", tasks, size), scratch / str(size)
            print(f"{size} tasks, {rows.stat().st_size / 2**20:.0f} MiB of rows")
            repeats = range(flags.repeats)
            show("cached, in a new folder", [evaluate(rows, Path(f"{folder}-{n}"), options) for n in repeats])
            show(
                "cached, in the same folder", [evaluate(rows, Path(f"{folder}-0"), options) for _ in repeats]
            )
            if flags.uncached:
                show("every test run", [evaluate(rows, folder, [*options, "--no-cache"])])


if __name__ == "__main__":
    main()
