import json
import shutil

import pytest
from commands import prediction
from projects import BUGGY

from swe_eval.data.selection import Selection
from swe_eval.errors import InputError
from swe_eval.grading.evaluator import Evaluator, Settings
from swe_eval.runs import history
from swe_eval.runs.evaluation import make_run
from swe_eval.store import Store

OFFICIAL_KEYS = {
    *(f"{kind}_{key}" for key in ("instances", "ids") for kind in ("submitted", "completed", "resolved")),
    *(f"{kind}_{key}" for key in ("instances", "ids") for kind in ("unresolved", "empty_patch", "error")),
    *(f"{kind}_failure_{key}" for key in ("instances", "ids") for kind in ("infra", "ambiguous")),
    *("total_instances", "incomplete_ids", "failure_reasons", "schema_version"),
    *("unstopped_instances", "unstopped_containers", "unremoved_images"),
}
ADD, DOUBLE = "tests/test_tally.py::test_add", "tests/test_tally.py::test_double"


@pytest.fixture(scope="module")
def wrong(simple):
    return simple[0].diff({"tally/__init__.py": BUGGY.replace("a - b", "a * b")})


@pytest.fixture
def right(simple):
    return simple[1].patch


@pytest.fixture
def own_store(store, tmp_path):
    """Shares the cache, and has a history of its own."""
    return Store(store.cache, tmp_path / "data")


@pytest.fixture
def grade(simple, own_store, tmp_path, monkeypatch):
    """Grades predictions for tasks a to e, which are one task under five ids, and for an ungradable one."""
    monkeypatch.chdir(tmp_path)
    tasks = [simple[1].changed(instance_id=name) for name in "abcde"]
    tasks.append(simple[1].changed(instance_id="broken", fail_to_pass=[]))
    return lambda predictions, **options: make_run(tasks, predictions, Settings(store=own_store), **options)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_the_official_files(grade, right, wrong, tmp_path):
    patches = {"a": right, "b": wrong, "c": b"", "d": b"I could not fix it.", "broken": right}
    assert grade([prediction(*each) for each in patches.items()], run_id="one").succeeded

    report = json.loads((tmp_path / "org__agent.one.json").read_text())
    assert report.keys() >= OFFICIAL_KEYS
    assert {key: value for key, value in report.items() if key.endswith("_ids") and value} == {
        "submitted_ids": ["a", "b", "broken", "c", "d"],
        "completed_ids": ["a", "b", "d"],
        "resolved_ids": ["a"],
        "unresolved_ids": ["b", "d"],
        "empty_patch_ids": ["c"],
        "incomplete_ids": ["e"],
        "ungradable_ids": ["broken"],
        "infra_failure_ids": ["broken"],
    }
    assert report["failure_reasons"] == {"b": "tests_failed", "broken": "ungradable", "d": "patch_rejected"}
    assert (report["score"]["out_of"], report["score_among_submitted"]["out_of"]) == (6, 5)
    assert (report["rules"], report["subset"], report["limits"]["timeout_sec"]) == ("strict", None, 1800)

    logs = tmp_path / "logs/run_evaluation/one/org__agent"
    assert {path.name for path in logs.iterdir()} == {"a", "b", "d", "broken"}
    assert (logs / "b/patch.diff").read_bytes() == wrong
    assert f"FAILED {ADD}" in (logs / "b/test_output.txt").read_text()
    own = json.loads((logs / "b/report.json").read_text())["b"]
    assert (own["patch_successfully_applied"], own["resolved"]) == (True, False)
    assert own["tests_status"]["FAIL_TO_PASS"] == {"success": [], "failure": [ADD]}
    assert own["tests_status"]["PASS_TO_PASS"] == {"success": [DOUBLE], "failure": []}


def test_each_model_has_a_report_and_attempts_are_never_merged(grade, right, wrong, tmp_path):
    rows = [prediction("a", right, "other"), prediction("a", right, attempt=10)]
    grade([*rows, prediction("a", wrong, attempt=9)], run_id="x", selection=Selection(ids=["a", "b"]))

    assert json.loads((tmp_path / "other.x.json").read_text())["resolved_ids"] == ["a"]
    report = json.loads((tmp_path / "org__agent.x.json").read_text())
    assert report["resolved_ids"] == []
    assert [(each["attempt"], each["resolved_ids"]) for each in report["attempts"]] == [(9, []), (10, ["a"])]
    assert [(each["k"], each["rate"]) for each in report["pass_at_k"]] == [(1, 0.25), (2, 0.5)]
    assert report["subset"] == {"tasks": 2, "filters": {"ids": ["a", "b"]}}
    assert (tmp_path / "logs/run_evaluation/x/org__agent/a/attempt-10/patch.diff").read_bytes() == right


def test_a_regrade_leaves_nothing_stale_and_keeps_the_earlier_run(grade, right, own_store, tmp_path):
    before = [prediction(name, right, attempt=attempt) for name in "abc" for attempt in (1, 2)]
    grade(before, run_id="x")
    grade([prediction("a", b"no patch"), prediction("b", b"")], run_id="x")

    assert files_in(tmp_path / "logs/run_evaluation/x/org__agent") == {"a/patch.diff", "a/report.json"}
    assert json.loads((tmp_path / "org__agent.x.json").read_text())["resolved_ids"] == []
    resolved = [
        sum(each.verdict.resolved for each in run.results) for run in history.versions("x", own_store)
    ]
    assert resolved == [0, 6]


def test_an_unchanged_rerun_writes_nothing(grade, right, tmp_path):
    def inodes():
        return {name: (tmp_path / name).stat().st_ino for name in files_in(tmp_path)}

    grade([prediction("a", right)])
    before = inodes()
    grade([prediction("a", right)])
    assert inodes() == before


def test_the_default_id_follows_content_and_not_order(grade):
    rows = [prediction("a", b""), prediction("b", b"")]
    first = grade(rows).run.id
    assert grade(rows[::-1]).run.id == first
    assert grade([rows[0], prediction("b", b" ")]).run.id != first
    assert grade(rows, selection=Selection(limit=3)).run.id != first


def test_a_record_is_whole_without_the_cache(grade, wrong, own_store, tmp_path):
    made = grade([prediction("a", wrong)], run_id="x").run
    shutil.rmtree(tmp_path / "logs")
    bare = Store(tmp_path / "no cache", own_store.data)
    run = history.load_run(tmp_path / "org__agent.x.json", bare)
    assert run == made
    assert bare.kept(run.results[0].patch) == wrong
    assert ADD.encode() in bare.kept(run.results[0].verdict.log)


def test_a_report_leads_to_its_own_record_when_its_id_was_used_again(grade, own_store):
    first = grade([prediction("a", b"", "one")], run_id="x", report_dir="first").run
    second = grade([prediction("b", b"", "one")], run_id="x").run
    third = grade([prediction("b", b"", "two")], run_id="x").run
    assert history.load_run("first/one.x.json", own_store) == first
    assert list(history.latest_runs(own_store)) == [(third, "two"), (second, "one")]


@pytest.mark.parametrize("run", ["x", "org__agent.x.json"])
def test_failed_in_takes_an_id_or_a_report(grade, right, wrong, run):
    rows = [prediction("a", right), prediction("b", wrong)]
    grade(rows, run_id="x", selection=Selection(limit=3))
    assert list(grade(rows, selection=Selection(failed_in=run)).run.data.tasks) == ["b", "c"]


def test_failed_in_reads_an_official_report_and_names_what_is_not_one(own_store, tmp_path):
    path = tmp_path / "report.json"
    path.write_text(
        json.dumps({"resolved_ids": ["a"], "unresolved_ids": ["b"], "error_ids": ["c"]}, indent=4)
    )
    assert history.failed_ids(str(path), own_store) == {"b", "c"}
    path.write_text('{"unresolved_ids": 3}')
    with pytest.raises(InputError, match="line 1: field 'unresolved_ids'"):
        history.failed_ids(str(path), own_store)
    with pytest.raises(InputError, match="no run or report"):
        history.failed_ids("..", own_store)


@pytest.mark.parametrize("run_id", ["../up", "", "..", "x" * 201])
def test_a_run_id_must_name_a_folder(grade, run_id):
    with pytest.raises(InputError, match="--run-id"):
        grade("gold", run_id=run_id)


def test_a_crash_on_one_task_spares_the_others_and_is_retried(grade, right, monkeypatch, tmp_path):
    rows, sound = [prediction("a", right), prediction("b", right)], Evaluator.grade
    with monkeypatch.context() as patch:
        patch.setattr(
            Evaluator, "grade", lambda self, task, patch: {"b": sound}[task.instance_id](self, task, patch)
        )
        assert not grade(rows, run_id="x").succeeded
    report = json.loads((tmp_path / "org__agent.x.json").read_text())
    assert (report["error_ids"], report["resolved_ids"], report["complete"]) == (["a"], ["b"], False)
    assert files_in(tmp_path / "logs/run_evaluation/x/org__agent/a") == {"patch.diff", "test_output.txt"}
    assert grade(rows, run_id="x").succeeded
