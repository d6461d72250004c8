import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swe_eval.cli.options import Narrow
from swe_eval.data.tasks import Task
from swe_eval.errors import InputError, Ungradable
from swe_eval.official import script
from swe_eval.official.command import regrade
from swe_eval.official.logs import END, EXIT_CODE, START, grade_log
from swe_eval.official.parsers import python
from swe_eval.official.table import parser_for


def task(fail_to_pass=("f",), pass_to_pass=(), **fields):
    row = {"instance_id": "t-1", "repo": "o/n", "base_commit": "abcdef1", "patch": "", "test_patch": ""}
    return Task.model_validate(row | {"FAIL_TO_PASS": fail_to_pass, "PASS_TO_PASS": pass_to_pass} | fields)


def log(body, code=0):
    return f"+ : '{START}'\n{body}\n+ : '{END}'\n{EXIT_CODE}: {code}\n".encode()


@pytest.mark.parametrize(
    ("name", "text", "statuses"),
    [
        ("pytest", "PASSED t[a b]\nFAILED u - why\nSKIPPED [1] t.py:3: x", {"t[a": "PASSED", "u": "FAILED"}),
        ("requests", "PASSED t[/tmp/x/y]\nPASSED t[//x/y]", {"t[/y]": "PASSED", "t[//x/y]": "PASSED"}),
        ("gotest", "--- PASS: T/a (0.0s)\n  --- SKIP: U (0s)", {"T/a": "PASSED", "U": "SKIPPED"}),
        ("cargo", "test a::b ... ok\ntest c ... ignored", {"a::b": "PASSED"}),
        ("jest", "  ✓ adds (5 ms)\n  ✕ halves", {"adds": "PASSED", "halves": "FAILED"}),
        (
            "maven",
            "+ mvn -Dtest=A\n+ mvn -Dtest=B\nBUILD FAILURE\nBUILD SUCCESS",
            {"A": "FAILED", "B": "PASSED"},
        ),
        ("jekyll", "T#test_: a b. = 0.01 s = .", {"T#test_: a b": "PASSED"}),
        ("phpunit", "Sum (Tests\\Sum)\n ✔ Adds", {"Sum > Adds": "PASSED"}),
        ("karma", "Starting browser\n  sum\n    ✖ adds", {"sum > adds": "FAILED"}),
        ("matplotlib", "PASSED t[MouseButton.LEFT]", {"t[1]": "PASSED"}),
        ("scikit", "\x1b[32mPASSED\x1b[0m t[a b]\nu PASSED", {"t[a b]": "PASSED", "u": "PASSED"}),
        ("sphinx", "PASSED t\nERROR t - teardown", {"t": "PASSED", "t - teardown": "ERROR"}),
        ("seaborn", "t PASSED [ 5%]\nFAILED u\nERROR v", {"t": "PASSED", "u": "FAILED"}),
        ("sympy", "test_a F\ntest_a ok\ntest_b f\ntest_c ok [OK]", {"test_a": "PASSED"}),
        ("django", "t (m.C)\nIts title. ... ok\nu (m.C) ... expected failure", {"Its title.": "PASSED"}),
        (
            "django",
            "t (m.C) ... noise\nok\nu (m.C) ... skipped 'x'",
            {"t (m.C)": "PASSED", "u (m.C)": "SKIPPED"},
        ),
        ("django", "t (m.C) ... FAIL\nFAIL: t (m.C)", {"t (m.C)": "FAILED", "t": "FAILED"}),
    ],
)
def test_each_parser_keeps_its_slips(name, text, statuses):
    assert dict(parser_for(task(log_parser=f"parse_log_{name}"))(text)) == statuses


words = st.lists(st.sampled_from(["PASSED", "XFAIL", "SKIPPED", "FAILED", "ERROR", None]), max_size=3)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(words, words, st.sampled_from(["pass_and_fail", "fail_only"]), st.sampled_from(["\n", "\r\n", "\r"]))
def test_the_grading_table(must_pass, must_stay, eval_type, ending):
    first, second = (
        {f"{kind}{n}": word for n, word in enumerate(each)}
        for kind, each in (("f", must_pass), ("p", must_stay))
    )
    body = ending.join(
        ["PASSED other", *(f"{word} {name}" for name, word in (first | second).items() if word)]
    )
    verdict = grade_log(task(list(first), list(second), eval_type=eval_type), log(body), python.pytest)
    if eval_type == "fail_only":
        assert verdict.resolved == ("FAILED" not in must_pass + must_stay)
    else:
        holds = {"PASSED", "XFAIL"}
        assert verdict.resolved == (set(must_pass) <= holds and set(must_stay) <= holds | {"SKIPPED"})


@pytest.mark.parametrize(
    ("content", "resolved", "usable"),
    [
        (log("PASSED f", code=1), False, False),
        (log("PASSED f\nFAILED unlisted", code=1), True, True),
        (log(f"PASSED f\n{END}\nFAILED f"), True, True),
        (log("") + b"PASSED f\n", True, True),
        (log("\xff nothing"), False, False),
        (log("3 passing"), False, True),
        (log("ERROR: f"), True, True),
        (log("PASSED f\n>>>>> Tests Errored"), False, False),
        (b"PASSED f\n", False, False),
    ],
)
def test_which_logs_are_believed(content, resolved, usable):
    verdict = grade_log(task(), content, python.pytest)
    assert (verdict.resolved, verdict.tests_ran) == (resolved, usable)


def test_an_id_that_was_cut_short_stands_for_its_completions_if_they_agree():
    assert grade_log(task(["t[a"]), log("PASSED t[a b]\nXFAIL t[a c]"), python.pytest_v2).resolved
    assert not grade_log(task(["t[a"]), log("PASSED t[a b]\nFAILED t[a c]"), python.pytest_v2).resolved


def test_a_stored_timeout_is_one():
    content = f"{START}\nPASSED f\n\nTimeout error: 60 seconds exceeded.".encode()
    assert grade_log(task(), content, python.pytest).reason == "timeout"


def test_a_v4_row_gets_the_command_that_v5_gave_it():
    patch = "".join(f"diff --git a/{path} b/{path}\n" for path in ("tests/app/tests.py", "tests/app/x.json"))
    assert script.test_command(task(repo="django/django", test_patch=patch)).endswith(
        "--parallel 1 app.tests"
    )
    assert (
        script.test_command(task(repo="pallets/flask", test_patch=patch)) == "pytest -rA tests/app/tests.py"
    )
    assert script.test_command(task(test_patch=patch)) is None
    with pytest.raises(Ungradable, match="no log parser 'mine'"):
        parser_for(task(log_parser="mine"))


def test_regrade_compares_each_log_with_its_stored_report(tmp_path, capsys):
    (tmp_path / "tasks").write_text(task(repo="pallets/flask").model_dump_json())
    stored = {"resolved": True, "patch_successfully_applied": True}
    stored["tests_status"] = {"FAIL_TO_PASS": {"success": ["f"], "failure": []}}
    for model, body in (("a", "PASSED f"), ("b", "SKIPPED f")):
        folder = tmp_path / "logs" / model / "t-1"
        folder.mkdir(parents=True)
        (folder / "test_output.txt").write_bytes(log(body))
        (folder / "report.json").write_text(json.dumps({"t-1": stored}, indent=4))
    regrade(str(tmp_path / "tasks"), tmp_path / "logs", Narrow())
    shown = capsys.readouterr().out
    assert "resolved: True then, False now" in shown and "1 of 2 stored reports agree" in shown
    folder.rename(folder.with_name("t-2"))
    with pytest.raises(InputError, match="has no task 't-2'"):
        regrade(str(tmp_path / "tasks"), tmp_path / "logs", Narrow())
