"""What code in a sandbox cannot see, reach or use up. Every file and server here is the test's own."""

import socket
from dataclasses import replace

import pytest
from projects import BUGGY, FIXED, PYPROJECT, tally
from swe_eval_envs.recipe import Recipe, Step

from swe_eval.grading.evaluator import Evaluator
from swe_eval.protocols import Limits

SECRET = "nobody-" + "may-see-this"


def run(evaluator, task, command, **limits):
    bench, _ = evaluator.bench(task)
    return bench.environment.run(replace(bench.job(command, {}), limits=Limits(**limits)))


@pytest.fixture
def prying(tmp_path, store, monkeypatch):
    """A script that prints only `done` unless it gets at something of the user's."""
    monkeypatch.setenv("USERS_TOKEN", SECRET)
    (tmp_path / "key").write_text(SECRET)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        yield f"""{{
            cat {tmp_path}/key; ls {store.cache}; ls /mnt
            env | grep USERS_'TOKEN'; grep -la USERS_'TOKEN' /proc/[0-9]*/environ
            touch {store.cache}/written && echo wrote the store
            (: <> /dev/tcp/127.0.0.1/{port}) && echo connected
            grep CapEff /proc/self/status | grep -v '0000000000000000'
            echo done
        }} 2> /dev/null || true"""
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert not (store.cache / "written").exists()


def test_tests_get_at_nothing_of_the_users(any_evaluator, simple, prying):
    assert run(any_evaluator, simple[1], prying).output == b"done\n"


def test_a_build_step_with_network_gets_at_nothing_either(any_evaluator, simple, prying):
    site = any_evaluator.backend.site(simple[1])
    step = Step(name="pry", script=f"set +e; exec >&3; {prying}", network=True, cache=True)
    assert site.workshop.ask(site.project, Recipe(), step) == "done\n"


def test_the_fix_is_nowhere_in_the_sandbox(any_evaluator, tmp_path):
    """Not in history, though a later commit has it; nor in bytecode, though the gold patch has just run."""
    fix = {"tally/__init__.py": FIXED + f"MARK = '{SECRET}'\n"}
    repo, plain = tally(tmp_path / "tally")
    task = plain.model_copy(update={"patch": repo.diff(fix)})
    repo.commit(fix)
    assert any_evaluator.grade(task, task.patch).resolved
    places = "/testbed /tmp/.swe-eval /opt/env/lib/python3*/site-packages/{tally*,*.pth}"
    search = f"grep -rl 'nobody-may-[s]ee' {places}; find /testbed /opt /home -name .git; ls /cache"
    assert run(any_evaluator, task, f"{{ {search}; }} 2> /dev/null").output == b""


def test_a_released_copy_of_the_project_is_not_installed_beside_it(evaluator, tmp_path):
    """python-dateutil requires six, which is what this project calls itself."""
    project = PYPROJECT.replace('name = "tally"', 'name = "six"\ndependencies = ["python-dateutil"]')
    _, task = tally(tmp_path / "six", {"pyproject.toml": project})
    listed = run(evaluator, task, "ls /opt/env/lib/python3.11/site-packages").output.split()
    assert b"dateutil" in listed
    assert b"six.py" not in listed


HIDDEN = {
    "shared memory": "yes > /dev/shm/big; sleep 99",
    "empty files": "seq 20000 | xargs touch; sleep 99",
    "a nameless file": "python -c 'import ctypes, os, time; "
    'os.write(ctypes.CDLL(None).memfd_create(b"", 0), bytes(7 * 2**20)); time.sleep(99)\'',
}
SMALL = {"memory_mb": 128, "processes": 40, "written_mb": 4, "output_mb": 1, "timeout_sec": 60}


def test_the_channel_is_bounded_like_the_log(evaluator, simple):
    assert run(evaluator, simple[1], "yes >&3", **SMALL).stopped == "too_much_output"


@pytest.mark.parametrize("what", HIDDEN)
def test_files_that_are_easy_to_miss_count_as_written(evaluator, simple, what):
    assert run(evaluator, simple[1], HIDDEN[what], **SMALL).stopped == "too_much_written"


def test_a_run_that_closes_its_output_still_times_out(evaluator, simple):
    assert (
        run(evaluator, simple[1], "exec > /dev/null 2>&1 3>&-; sleep 99", timeout_sec=0.2).stopped
        == "timeout"
    )


def test_a_stopped_patch_is_unresolved_and_the_next_is_graded(evaluator, simple):
    repo, task = simple
    limited = Evaluator(replace(evaluator.settings, limits=Limits(memory_mb=128)))
    greedy = repo.diff({"tally/__init__.py": BUGGY + "import time\nx = b'x' * 2**28\ntime.sleep(99)\n"})
    verdict = limited.grade(task, greedy)
    assert (verdict.reason, verdict.detail) == ("out_of_memory", "the tests used more than 128 MiB of memory")
    assert limited.grade(task, task.patch).resolved
