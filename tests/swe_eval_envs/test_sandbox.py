"""What a job may count on, on every backend."""

import hashlib
import os
import random
import secrets
from dataclasses import replace

import pytest
from projects import BUGGY, FIXED
from swe_eval_envs.recipe import BuildFailed, Recipe, Step

from swe_eval.protocols import JOB_FOLDER, Limits
from swe_eval.trees import File


def run(any_evaluator, task, command, changes=None, **fields):
    bench, _ = any_evaluator.bench(task)
    return bench.environment.run(replace(bench.job(command, changes or {}), **fields))


def test_a_job_leaves_nothing_behind(any_evaluator, simple):
    places = "/testbed/left /opt/env/left /tmp/left ~/left"
    assert run(any_evaluator, simple[1], f"touch {places} && rm tally/__init__.py").exit_code == 0
    assert (
        run(any_evaluator, simple[1], f"ls -d {places} tally/__init__.py 2> /dev/null").output
        == b"tally/__init__.py\n"
    )


def test_the_channel_is_apart_from_the_log(any_evaluator, simple):
    done = run(any_evaluator, simple[1], "echo out; echo err > /dev/stderr; echo result >&3; exit 7")
    assert (done.output, done.channel, done.exit_code) == (b"out\nerr\n", b"result\n", 7)


def test_bytecode_is_ready_and_a_patch_of_the_same_size_still_runs(any_evaluator, simple):
    assert len(BUGGY) == len(FIXED)
    command = "python -v -c 'import tally; print(tally.add(2, 3), file=open(3, \"w\"))'"
    untouched = run(any_evaluator, simple[1], command)
    assert b"code object from '/testbed/tally/__pycache__/" in untouched.output
    assert untouched.channel == b"-1\n"
    assert (
        run(any_evaluator, simple[1], command, {"tally/__init__.py": File(FIXED.encode())}).channel == b"5\n"
    )


def test_a_package_whose_files_are_all_deleted_is_gone(any_evaluator, simple):
    assert run(any_evaluator, simple[1], "test -e tally", {"tally/__init__.py": None}).exit_code == 1


def test_large_files_and_streams_arrive_whole(any_evaluator, simple):
    content = random.Random(1).randbytes(3_000_000)
    command = f"cat {JOB_FOLDER}/a/b.bin; cat {JOB_FOLDER}/a/b.bin >&3"
    done = run(any_evaluator, simple[1], command, files={"a/b.bin": content})
    assert {hashlib.sha256(each).digest() for each in (done.output, done.channel)} == {
        hashlib.sha256(content).digest()
    }


def test_a_job_has_the_same_surroundings(any_evaluator, simple):
    command = """sleep 600 &
        echo $(id -un) $HOME $(hostname) $PWD $TZ $(umask) "[$(cat)]"
        type -P git patch tar | wc -l
        python -c 'import socket as s; print(s.gethostbyname(s.gethostname()), [n for _, n in s.if_nameindex()])'"""
    done = run(any_evaluator, simple[1], command)
    assert done.output == b"user /home/user sandbox /testbed UTC 0022 []\n3\n127.0.0.1 ['lo']\n"


@pytest.mark.parametrize(
    ("stop", "limits", "command"),
    [
        ("timeout", {"timeout_sec": 1}, "trap '' TERM"),
        ("too_much_output", {"output_mb": 1}, "yes"),
        (
            "out_of_memory",
            {"memory_mb": 64},
            "python -c 'import time; x = b\"x\" * 2**28; time.sleep(600)'; exit",
        ),
        ("too_many_processes", {"processes": 20}, "for each in {1..25}; do sleep 600 & done"),
        ("too_much_written", {"written_mb": 4}, "for each in {1..6}; do head -c 1M /dev/zero > $each; done"),
    ],
)
def test_a_job_that_passes_a_limit_is_stopped(any_evaluator, simple, stop, limits, command):
    limits = Limits(**{"timeout_sec": 120} | limits)
    assert run(any_evaluator, simple[1], f"{command}\nsleep 600", limits=limits).stopped == stop


def test_a_step_keeps_what_it_makes_and_only_a_build_writes_the_cache(any_evaluator, simple):
    site, name = any_evaluator.bench(simple[1])[0].environment.site, secrets.token_hex(8)
    make = Step(name="make", script=f"echo kept > /opt/env/made; echo built > /cache/{name}", cache=True)
    recipe = Recipe(dependencies=[make])

    def ask(script, changes=None):
        return site.workshop.ask(site.project, recipe, Step(name="ask", script=script, cache=True), changes)

    spoil = f"cat /cache/{name} >&3; echo spoiled > /cache/{name} || true; rm /cache/{name}"
    assert ask(spoil, {"new": File(b"")}) == "built\n"
    assert ask(f"cat /opt/env/made /cache/{name} >&3; uv --version > /dev/null") == "kept\nbuilt\n"
    with pytest.raises(BuildFailed, match="cannot ask: error: no such luck"):
        ask("echo 'error: no such luck'; false")


def test_a_shell_gets_the_changes_and_gives_its_status(any_evaluator, simple, capfd, monkeypatch):
    bench, _ = any_evaluator.bench(simple[1])
    with open(os.devnull) as nothing:
        monkeypatch.setattr("sys.stdin", nothing)
        assert bench.environment.interact(bench.job("cat new; exit 5", {"new": File(b"here")})) == 5
    assert capfd.readouterr().out == "here"
