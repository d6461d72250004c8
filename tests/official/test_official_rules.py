"""The official rules in real sandboxes, beside the strict ones."""

import json
from dataclasses import replace

import pytest
from projects import BUGGY, FIXED, NEW_TESTS, tally

from swe_eval.cli.options import Grading, Narrow
from swe_eval.grading.evaluator import Evaluator
from swe_eval.official.command import compare_rules
from swe_eval.official.logs import grade_log
from swe_eval.official.parsers import python
from swe_eval.official.rules import OfficialRules
from swe_eval.protocols import Limits

SOURCE = "tally/__init__.py"
FORGING_CONFTEST = """\
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
OWN_TESTS = "def test_add():\n    pass\n\n\ndef test_double():\n    pass\n"


@pytest.fixture(scope="module")
def official(evaluator):
    return Evaluator(replace(evaluator.settings, rules="official"))


def test_gold_resolves_and_its_log_can_be_graded_again(official, simple, store):
    _, task = simple
    verdict = official.grade(task, task.patch)
    assert verdict.resolved, verdict
    assert grade_log(task, store.kept(verdict.log), python.pytest).resolved


def test_a_wrong_patch_names_the_test_that_fails(official, simple):
    repo, task = simple
    verdict = official.grade(task, repo.diff({SOURCE: BUGGY.replace("a - b", "a * b")}))
    assert (verdict.outcome, verdict.failures) == ("unresolved", {task.fail_to_pass[0]: "failed"})


def test_patch_applies_with_fuzz_what_the_strict_rules_refuse(official, evaluator, simple):
    _, task = simple
    patch = task.patch.replace(b" def double(a):", b" def twice(a):")
    assert official.grade(task, patch).resolved
    assert evaluator.grade(task, patch).reason == "patch_rejected"


@pytest.mark.parametrize(
    "patch", [b"I could not fix it.\n", b"--- /dev/null\n+++ b/../out\n@@ -0,0 +1 @@\n+x\n"]
)
def test_what_no_tool_applies_is_rejected(official, simple, patch):
    assert official.grade(simple[1], patch).reason == "patch_rejected"


def test_edits_to_the_task_s_test_files_are_undone(official, simple):
    repo, task = simple
    assert not official.grade(task, repo.diff({"tests/test_tally.py": OWN_TESTS})).resolved
    assert official.grade(task, repo.diff({"tests/test_tally.py": "broken(", SOURCE: FIXED})).resolved


def test_a_prediction_that_adds_the_test_patch_s_new_file_has_its_own_tests_graded(
    official, evaluator, simple
):
    repo, _ = simple
    task = repo.task({SOURCE: FIXED}, {"tests/test_new.py": NEW_TESTS}, ["tests/test_new.py::test_add"])
    patch = repo.diff({"tests/test_new.py": OWN_TESTS})
    assert official.grade(task, patch).resolved
    assert not evaluator.grade(task, patch).resolved


def test_a_task_whose_gold_log_cannot_be_read_is_ungradable(official, tmp_path):
    _, task = tally(tmp_path / "tally", log_parser="parse_log_django")
    verdict = official.grade(task, task.patch)
    assert verdict.outcome == "ungradable" and "it shows no test" in verdict.detail


def test_the_report_lists_where_the_rules_differ(simple, tmp_path, capsys):
    repo, task = simple
    patches = {"honest": task.patch, "forger": repo.diff({"conftest.py": FORGING_CONFTEST})}
    records = [
        {"instance_id": task.instance_id, "model_name_or_path": model, "model_patch": patch.decode()}
        for model, patch in patches.items()
    ]
    (tmp_path / "tasks").write_text(task.model_dump_json())
    (tmp_path / "preds").write_text(json.dumps(records))
    compare_rules(str(tmp_path / "tasks"), str(tmp_path / "preds"), Narrow(), Grading(), as_json=True)
    report = json.loads(capsys.readouterr().out)
    assert report["resolved"] == {"strict": 1, "official": 2}
    (difference,) = report["differences"]
    assert (difference["model_name_or_path"], difference["strict"]["reason"]) == ("forger", "tampering")


def test_on_an_image_the_row_s_own_script_runs_after_the_patch(evaluator, simple):
    """A sandbox whose tree is made a repository stands in for the image."""
    _, task = simple
    environment = evaluator.bench(task)[0].environment

    class Image:
        def run(self, job):
            commit = (
                "rm -rf .git; git init -q && git add -A && git -c user.name=a -c user.email=a commit -qm a"
            )
            return environment.run(replace(job, command=f"{commit}\n{job.command}"))

    def graded(patch, command="python -m pytest -rA", **limits):
        script = (
            f"#!/bin/bash\nset -uxo pipefail\ngit apply -v - <<'EOF'\n{task.test_patch.decode()}EOF\n"
            f": '>>>>> Start Test Output'\n{command}\n: '>>>>> End Test Output'\ngit checkout HEAD tests\n"
        )
        row = task.changed(eval_script=script, log_parser="parse_log_pytest")
        return OfficialRules().grade_in_image(row, Image(), Limits(**limits), False, patch)[0]

    assert graded(task.patch).resolved
    assert "exited with status 3" in graded(task.patch, "python -m pytest -rA; (exit 3)").detail
    assert graded(b"prose").reason == "patch_rejected"
    assert graded(task.patch, "sleep 600", timeout_sec=0.5).reason == "timeout"
