from projects import BUGGY, FIXED

from swe_eval.trees import File

pytest_plugins = ["engines"]


def run(any_evaluator, task, command, changes=None):
    bench, _ = any_evaluator.bench(task)
    return bench.environment.run(bench.job(command, changes or {}))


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
