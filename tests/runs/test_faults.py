"""Whatever befalls a run, no verdict is lost or wrong, and the same command finishes the job."""

import json
import os
import random
import shlex
import signal
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from commands import prediction, start, swe_eval, write_rows
from projects import BUGGY, FIXED, tally

from swe_eval.store import Store

COMMAND = ("evaluate", "tasks.jsonl", "-p", "p.jsonl", "--run-id", "x")


@pytest.fixture
def folder(tmp_path):
    """Has a task that the store has never seen, with a right patch as `a` and a wrong one as `b`."""
    repo, task = tally(tmp_path / "tally")
    write_rows(tmp_path / "tasks.jsonl", [task.changed(instance_id=name) for name in "ab"])
    sources = {"a": FIXED + "# Mine.\n", "b": BUGGY.replace("a - b", "a * b")}
    patches = {name: repo.diff({"tally/__init__.py": text}) for name, text in sources.items()}
    write_rows(tmp_path / "p.jsonl", [prediction(*each, model="m") for each in patches.items()])
    return tmp_path


def outcomes(folder):
    report = json.loads((folder / "m.x.json").read_text())
    return {
        kind: ids
        for kind in ("resolved", "unresolved", "ungradable", "error")
        if (ids := report[f"{kind}_ids"])
    }


RIGHT = {"resolved": ["a"], "unresolved": ["b"]}


def test_kills_at_random_moments():
    script = Path(__file__).parents[2] / "benchmarks/kills.py"
    done = subprocess.run([sys.executable, script, "--packages", "3"], capture_output=True, text=True)
    assert "3 of 3 resumed runs equal" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_stops_a_running_test_and_keeps_what_was_done(simple, tmp_path, sign):
    repo, task = simple
    write_rows(tmp_path / "tasks.jsonl", [task.changed(instance_id=name) for name in "ab"])
    sources = {"a": f"{FIXED}# {tmp_path}\n", "b": "import time\ntime.sleep(1000)\n"}
    rows = [prediction(name, repo.diff({"tally/__init__.py": text}), "m") for name, text in sources.items()]
    write_rows(tmp_path / "p.jsonl", rows)
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.default_int_handler)
    process = start(*COMMAND, "-j", 1, cwd=tmp_path, start_new_session=True, preexec_fn=hear_ctrl_c)
    assert any("Graded 1 of 2 (1 resolved), about" in line for line in process.stderr)
    os.killpg(process.pid, sign)
    assert "the same command carries on" in process.communicate(timeout=120)[1]
    assert process.returncode == 130
    assert not (tmp_path / "m.x.json").exists()

    saved = tmp_path / "logs/run_evaluation/x/m/a/report.json"
    before = saved.stat().st_ino
    write_rows(tmp_path / "p.jsonl", rows[:1])
    swe_eval(*COMMAND, cwd=tmp_path)
    assert saved.stat().st_ino == before


def test_two_commands_on_one_store_and_in_one_folder(folder):
    processes = [start(*COMMAND, cwd=folder) for _ in range(2)]
    for process in processes:
        assert "1 of 2 resolved" in process.communicate()[0]
        assert process.returncode == 0
    assert outcomes(folder) == RIGHT


def test_a_failed_download_is_an_error_until_it_succeeds(folder):
    class Handler(SimpleHTTPRequestHandler):
        down = True

        def do_GET(self):
            return self.send_error(503) if self.down else super().do_GET()

    subprocess.run(["git", "update-server-info"], cwd=folder / "tally", check=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://user:hunter2@127.0.0.1:{server.server_port}/tally/.git"
        rows = map(json.loads, (folder / "tasks.jsonl").read_text().splitlines())
        write_rows(folder / "tasks.jsonl", [row | {"repo": url} for row in rows])
        try:
            failed = swe_eval(*COMMAND, cwd=folder, status=1)
            assert "The run is incomplete" in failed.stdout
            assert outcomes(folder) == {"error": ["a", "b"]}
            Handler.down = False
            done = swe_eval(*COMMAND, cwd=folder)
        finally:
            server.shutdown()
    assert outcomes(folder) == RIGHT
    assert "hunter2" not in failed.stdout + done.stdout + (folder / "m.x.json").read_text()


def test_a_full_disk_costs_no_verdict(folder):
    command = shlex.join([sys.executable, "-m", "swe_eval", *COMMAND, "--report-dir", "logs"])
    # The mount lasts only as long as this namespace. Root must stay root to give the sandbox its user.
    script = f"mkdir logs && mount -t tmpfs -o size=4k full logs && echo > logs/filler && {command}"
    swe_eval(*COMMAND, "--log-dir", "earlier", cwd=folder)
    namespace = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    full = subprocess.run([*namespace, "sh", "-c", script], cwd=folder, capture_output=True, text=True)
    assert full.returncode == 1
    assert "No space left on device" in full.stderr
    assert "Traceback" not in full.stderr

    swe_eval(*COMMAND, cwd=folder)
    for name in "ab":
        again = folder / "logs/run_evaluation/x/m" / name / "report.json"
        assert again.read_text() == (folder / "earlier/x/m" / name / "report.json").read_text()


def test_damaged_entries_are_made_again(folder, store, monkeypatch):
    from swe_eval import evaluate

    written, remember = [], Store.remember

    def noting(self, kind, key, content):
        if kind in ("verdicts", "proofs", "choices", "checkouts"):
            written.append(self.cache / kind / key)
        remember(self, kind, key, content)

    monkeypatch.setattr(Store, "remember", noting)
    monkeypatch.chdir(folder)
    evaluate("tasks.jsonl", "p.jsonl", run_id="damaged")
    assert len(written) == 5
    chance = random.Random(0)
    for path in written:
        content = path.read_bytes()
        flipped = content.replace(b'"unresolved"', b'"resolved"')
        path.write_bytes(flipped if flipped != content else content[: chance.randrange(len(content))])
    for path in (store.data / "runs/damaged").glob("*.json"):
        path.write_text("{")
    swe_eval(*COMMAND, cwd=folder)
    assert outcomes(folder) == RIGHT
    swe_eval("runs", cwd=folder)
