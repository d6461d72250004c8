"""A project in a language that only its spec knows, and services beside its tests."""

import base64

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from projects import Repo

from swe_eval.git.clones import folder_for
from swe_eval.grading.evaluator import Evaluator, Settings
from swe_eval.runners.junit_xml import read_junit

SPEC = """
language = "generic"
conda = ["make", "redis-server"]
build = ["make"]

[test]
command = "bash check.sh"
junit = "out/*.xml"

[[services]]
command = "{service}"
port = 6400
"""
MAKEFILE = "out/add: add.sh\n\tbash -n add.sh && mkdir -p out && install add.sh out/add\n"
BUGGY = "#!/bin/bash\nredis-cli -p 6400 set n $1 > /dev/null\nredis-cli -p 6400 decrby n $2\n"
FIXED = BUGGY.replace("decrby", "incrby")
CHECK = """
case_() {
  echo "<testcase classname='sums' name='$1'>$([ "$2" = "$3" ] || echo "<failure message='got $2'/>")</testcase>"
}
{ echo '<testsuite>'; case_ zero $(out/add 2 0) 2; %s echo '</testsuite>'; } > out/results.xml
"""
ALL_PASS = (
    "<testsuite><testcase classname='sums' name='adds'/><testcase classname='sums' name='zero'/></testsuite>"
)


def counter(folder, store, service="redis-server --port 6400 --save ''"):
    repo = Repo(folder / "made/counter", {"Makefile": MAKEFILE, "add.sh": BUGGY, "check.sh": CHECK % ""})
    tests = {"check.sh": CHECK % "case_ adds $(out/add 2 3) 5;"}
    task = repo.task({"add.sh": FIXED}, tests, ["sums::adds"], ["sums#zero"])
    (place := folder / "envs" / folder_for(task.repo)).mkdir(parents=True)
    (place / "spec.toml").write_text(SPEC.format(service=service))
    return repo, task, Evaluator(Settings(store=store, envs=folder / "envs"))


def test_a_patch_is_built_and_then_tested_against_a_real_server(tmp_path, store):
    repo, task, evaluator = counter(tmp_path, store)
    assert evaluator.grade(task, repo.diff({"add.sh": FIXED + "# Sums.\n"})).resolved
    wrong = evaluator.grade(task, repo.diff({"add.sh": BUGGY + "# Sums.\n", "out/old.xml": ALL_PASS}))
    assert (wrong.failures, wrong.detail) == ({"sums::adds": "failed"}, "failed: got -1")
    assert evaluator.grade(task, repo.diff({"add.sh": FIXED + "fi\n"})).reason == "build_failed"


def test_a_service_that_does_not_start_is_named(tmp_path, store):
    _, task, evaluator = counter(tmp_path, store, "redis-server --no-such-option 1")
    verdict = evaluator.grade(task, task.patch)
    assert verdict.outcome == "ungradable"
    assert "the service on port 6400 did not start" in verdict.detail


def read(content):
    return read_junit(base64.b64encode(content).decode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_junit_as_tools_write_it(encoding):
    cases = """<testsuites><testsuite><testcase name="é"><system-out>failure</system-out></testcase>
        <testcase name="b"><failure>why</failure><skipped/></testcase><testcase name="c" status="notrun"/>
        <testcase name="d"><error message="boom"/></testcase></testsuite></testsuites>"""
    results, _ = read(cases.encode(encoding))
    assert [(each.id, each.status) for each in results] == [
        ("é", "passed"),
        ("b", "failed"),
        ("c", "skipped"),
        ("d", "error"),
    ]
    assert results[1].detail == "why"


@pytest.mark.parametrize(
    "content", [b"", ALL_PASS[:-5].encode(), b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>']
)
def test_a_damaged_file_gives_a_problem_and_no_result(content):
    results, problems = read(content)
    assert not results
    assert "cannot be read" in problems[0]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(0, len(ALL_PASS)), st.binary(max_size=8))
def test_no_damage_makes_the_reader_raise(at, noise):
    results, problems = read(ALL_PASS[:at].encode() + noise + ALL_PASS[at:].encode())
    assert bool(results) != bool(problems)
