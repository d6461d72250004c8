"""Kill a run at random moments, and check that the same command then gives the uninterrupted result.

    python benchmarks/kills.py --cold 10 --downloaded 20 --packages 130 --proven 40

Each round grades the demo's predictions on a store of its own, in one of four starting states:

    cold        empty
    downloaded  has only what was downloaded from conda-forge, so that every layer is built
    packages    has the interpreter and the packages, but nothing of the tasks
    proven      has the tasks' environments and controls, but no verdict on the predictions

The moment is drawn evenly from the time that an uninterrupted run takes from that state.
"""

import argparse
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from swe_eval.demo.example import Example, make_example
from swe_eval.runs.history import versions
from swe_eval.runs.scores import is_complete
from swe_eval.store import Store

STATES = ("cold", "downloaded", "packages", "proven")
_LONGEST_RUN_SEC = 600


@dataclass(frozen=True)
class Place:
    """A store, and the folder in which commands on it run."""

    folder: Path
    example: Example

    def start(self, *options: str) -> "subprocess.Popen[bytes]":
        options = options or ("-p", str(self.example.predictions), "--run-id", "x", "--report-dir", "logs")
        self.folder.mkdir(exist_ok=True)
        return subprocess.Popen(
            [sys.executable, "-m", "swe_eval", "evaluate", self.example.tasks, "-j", "2", *options],
            cwd=self.folder,
            env=os.environ | {"SWE_EVAL_HOME": str(self.folder)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            # A shell starts its background jobs with Ctrl-C ignored, and their children inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )

    def finish(self, *options: str) -> float:
        """Run to the end, and give the seconds that it took."""
        started, process = time.monotonic(), self.start(*options)
        try:
            output = process.communicate(timeout=_LONGEST_RUN_SEC)[0]
        finally:
            process.kill()
        assert process.returncode == 0, f"the run failed:\n{output.decode()}"
        return time.monotonic() - started

    def copy(self, name: str, part: str = "cache") -> "Place":
        other = Place(self.folder.with_name(name), self.example)
        shutil.rmtree(other.folder, ignore_errors=True)
        (other.folder / part).parent.mkdir(parents=True)
        if (self.folder / part).exists():
            subprocess.run(["cp", "-al", self.folder / part, other.folder / part], check=True)
        return other

    def task_reports(self) -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in self.folder.glob("logs/**/report.json")}

    def result(self) -> dict[str, object]:
        """All that a user sees of the run, but for timings and the logs that hold them."""
        seen: dict[str, object] = {}
        for path in self.folder.glob("logs/**/[!.]*.*"):
            content: object = path.read_bytes()
            if path.name == "report.json":
                content = {name: own | {"seconds": 0} for name, own in json.loads(path.read_text()).items()}
            elif path.name == "test_output.txt":
                content = path.read_text().splitlines()[-1].strip("= ").partition(" in ")[0]
            seen[str(path.relative_to(self.folder))] = content
        seen["records"] = [
            [
                (each.instance_id, each.patch, each.verdict.outcome, each.verdict.failures)
                for each in run.results
            ]
            for run in versions("x", Store.at(self.folder))
            if is_complete(run.results)
        ]
        return seen

    def survivors(self) -> list[int]:
        """Processes, such as sandboxes, that were started for this store and are still there."""
        found = []
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                found += [int(path.parent.name)] * (os.fsencode(f"{self.folder}/") in path.read_bytes())
        return found


def one_round(place: Place, moment: float, sign: signal.Signals, expected: dict[str, object]) -> bool:
    """False if the run ended before the moment, so that there was nothing to kill."""
    process = place.start()
    with suppress(subprocess.TimeoutExpired):
        process.wait(moment)
        process.communicate()
        return False
    # Ctrl-C goes to the whole group. A kill of the command alone leaves its children to fend for themselves.
    (os.killpg if sign == signal.SIGINT else os.kill)(process.pid, sign)
    process.communicate()
    check_resumed(place, expected)
    return True


def check_resumed(place: Place, expected: dict[str, object]) -> None:
    saved = place.task_reports()
    place.finish()
    result = place.result()
    different = [key for key in {*result, *expected} if result.get(key) != expected.get(key)]
    assert not different, "\n".join(f"{key}: {result.get(key)}, not {expected.get(key)}" for key in different)
    assert saved.items() <= place.task_reports().items(), "a verdict that had been saved was made again"
    assert not place.survivors(), f"processes outlived the command: {place.survivors()}"


def starting_states(scratch: Path) -> tuple[dict[str, Place], dict[str, object]]:
    """A store in each state, and the result of an uninterrupted run."""
    example = make_example(scratch / "example")
    cold, packages = Place(scratch / "cold", example), Place(scratch / "packages", example)
    # The demo's patch for this task is empty, so the rounds never build it.
    packages.finish("-p", "gold", "-i", next(name for name, bug in example.bugs.items() if not bug.attempt))
    proven, whole = packages.copy("proven"), packages.copy("whole")
    proven.finish("-p", "gold")
    whole.finish()
    places = (cold, packages.copy("downloaded", "cache/conda"), packages, proven)
    return dict(zip(STATES, places, strict=True)), whole.result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for state in STATES:
        parser.add_argument(f"--{state}", type=int, default=0, metavar="N", help="kills from this state")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--signal", choices=("KILL", "INT", "TERM"), default="KILL")
    flags = parser.parse_args()
    chance, sign, failed = random.Random(flags.seed), signal.Signals[f"SIG{flags.signal}"], 0
    with tempfile.TemporaryDirectory() as scratch:
        places, expected = starting_states(Path(scratch))
        for state in (state for state in reversed(STATES) if getattr(flags, state)):
            seconds, kills = places[state].copy("round").finish(), 0
            while kills < getattr(flags, state):
                moment = chance.uniform(0, seconds)
                try:
                    kills += one_round(places[state].copy("round"), moment, sign, expected)
                except (AssertionError, subprocess.TimeoutExpired) as fault:
                    kills, failed = kills + 1, failed + 1
                    print(f"{state}, killed after {moment:.3f} s: {fault}", flush=True)
            print(f"{state}: {kills} kills in a run of {seconds:.1f} s", flush=True)
    total = sum(getattr(flags, state) for state in STATES)
    print(f"{total - failed} of {total} resumed runs equal the uninterrupted one")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
