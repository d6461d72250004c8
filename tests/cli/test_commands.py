import json
import os
import re

import pytest
from commands import prediction, swe_eval, write_rows
from projects import BUGGY

from swe_eval.cli.app import main

HEAVY = {"pydantic", "rich", "pandas", "datasets", "pyarrow", "docker", "rattler", "jinja2", "yaml"}


@pytest.fixture
def folder(simple, tmp_path):
    """Has tasks.jsonl, with one task under the ids a and b."""
    write_rows(tmp_path / "tasks.jsonl", [simple[1].changed(instance_id=name) for name in "ab"])
    return tmp_path


def imported_by(*arguments, cwd):
    done = swe_eval(*arguments, cwd=cwd, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    return set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))


def test_every_help_has_an_example(capsys):
    def help_of(*command):
        with pytest.raises(SystemExit, match="0"):
            main([*command, "--help"])
        return capsys.readouterr().out

    commands = re.findall(r"^  (\S+)", help_of().partition("Commands:")[2], re.MULTILINE)
    assert {"demo", "evaluate", "shell", "runs"} <= set(commands)
    for command in commands:
        assert re.search(rf"Examples?:\s+swe-eval {command}", help_of(command))


def test_help_and_cached_runs_import_nothing_heavy(folder):
    assert imported_by("--help", cwd=folder) & HEAVY == set()
    assert imported_by("evaluate", "--help", cwd=folder) & HEAVY == set()
    swe_eval("evaluate", "tasks.jsonl", "-p", "gold", cwd=folder)
    assert imported_by("evaluate", "tasks.jsonl", "-p", "gold", cwd=folder) & HEAVY == {"pydantic", "rich"}


def test_a_plugin_adds_a_command_and_a_broken_one_spoils_nothing(tmp_path):
    (tmp_path / "extra-1.dist-info").mkdir()
    (tmp_path / "extra-1.dist-info/METADATA").write_text("Name: extra\nVersion: 1\n")
    (tmp_path / "extra-1.dist-info/entry_points.txt").write_text(
        "[swe_eval.commands]\npeek = extra:peek\nlost = nowhere:lost\npair = extra:pair\n"
    )
    (tmp_path / "extra.py").write_text(
        "from swe_eval.cli.options import Narrow\ndef peek(narrow: Narrow): print(narrow.limit)\n"
        "import typer\npair = typer.Typer()\npair.command('left')(lambda: print('left'))\n"
    )
    assert swe_eval("peek", "--limit", 7, cwd=tmp_path).stdout == "7\n"
    listing = swe_eval("--help", cwd=tmp_path)
    assert "peek" in listing.stdout
    assert re.search("lost +Not available", listing.stdout)
    assert "No module named 'nowhere'" in swe_eval("lost", cwd=tmp_path, status=2).stderr
    assert swe_eval("pair", "left", cwd=tmp_path).stdout == "left\n"


def test_the_summary_names_each_failure_and_shows_its_words_as_text(simple, folder):
    loud = BUGGY.replace("return a - b", r"raise ValueError('[red]a\x1b]0;title\x07')")
    patches = {"a": simple[1].patch, "b": simple[0].diff({"tally/__init__.py": loud})}
    write_rows(folder / "p.jsonl", [prediction(*each, model="[bold]m") for each in patches.items()])
    done = swe_eval("evaluate", "tasks.jsonl", "-p", "p.jsonl", "--run-id", "x", cwd=folder)
    assert "[bold]m: 1 of 2 resolved, 50.0% (95% interval 9.5% to 90.5%)" in done.stdout
    assert "b: tests failed\n  test: tests/test_tally.py::test_add\n" in done.stdout
    assert "[red]a" in done.stdout
    assert not re.search("[\x07\x1b]", done.stdout)
    assert (folder / re.search("log:  (.*)", done.stdout)[1]).is_file()
    assert "Graded 2 of 2" in done.stderr


def test_json_is_alone_on_standard_output_and_runs_lists_the_run(folder):
    done = swe_eval(
        "evaluate", "tasks.jsonl", "-p", "gold", "-i", "b", "--json", "--report-dir", "o", cwd=folder
    )
    answer = json.loads(done.stdout)
    (report,) = answer["reports"]
    assert json.loads((folder / report.pop("path")).read_text()) == report
    (listed,) = json.loads(swe_eval("runs", answer["run_id"], "--json", cwd=folder).stdout)
    assert (listed["subset"], listed["score"]["resolved"]) == (True, 1)
    assert re.search(rf"{answer['run_id']} .*\(subset\) +strict +1 of 1", swe_eval("runs", cwd=folder).stdout)


def test_a_run_with_no_gradable_task_fails_and_shows_no_score(simple, tmp_path):
    write_rows(tmp_path / "tasks.jsonl", [simple[1].changed(fail_to_pass=[])])
    done = swe_eval("evaluate", "tasks.jsonl", "-p", "gold", cwd=tmp_path, status=1)
    assert "no score" in done.stdout
    assert "%" not in done.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-p", "nothing.jsonl"], "Cannot read nothing.jsonl"),
        (["-p", "gold", "-t", "nan"], "timeout must be"),
        (["-p", "gold", "--backend", "cloud"], "not among the backends"),
        (["-p", "gold", "--report-dir", "tasks.jsonl"], "--report-dir"),
        (["-p", "gold", "--failed-in", "never"], "no run or report 'never'"),
    ],
)
def test_bad_input_exits_with_2_before_any_work(folder, options, message):
    assert message in swe_eval("evaluate", "tasks.jsonl", *options, cwd=folder, status=2).stderr
    assert os.listdir(folder) == ["tasks.jsonl"]


def test_the_official_modules_flags(folder):
    flags = (
        "--dataset_name tasks.jsonl --split test --instance_ids a b --predictions_path gold --max_workers 2"
        " -id old -t 60 --open_file_limit 4096 --force_rebuild False --cache_level env --clean False -n none"
        " --instance_image_tag latest --env_image_tag latest --rewrite_reports no --modal 0 --report_dir out"
    )
    swe_eval(*flags.split(), "--limit", 1, "--repo", "tally", module="swe_eval.run_evaluation", cwd=folder)
    report = json.loads((folder / "out/gold.old.json").read_text())
    assert (report["resolved_ids"], report["limits"]["timeout_sec"]) == (["a"], 60)
    assert report["subset"]["filters"]["repos"] == ["tally"]
    assert (folder / "logs/run_evaluation/old/gold/a/report.json").is_file()


def test_the_shell_has_the_patch_and_the_tests_and_keeps_nothing(folder):
    first = swe_eval(
        "shell", "tasks.jsonl", "a", "-p", "gold", typed="rm -r tests; exit 7", status=7, cwd=folder
    )
    command = re.search("Run the tests with: (.*)", first.stderr)[1]
    assert "2 passed" in swe_eval("shell", "tasks.jsonl", "a", "-p", "gold", typed=command, cwd=folder).stdout
    assert "1 failed" in swe_eval("shell", "tasks.jsonl", "a", "-c", command, status=1, cwd=folder).stdout


def test_the_shell_asks_which_of_several_predictions(folder):
    write_rows(folder / "p.jsonl", [prediction("a", b"", "m", attempt=number) for number in (1, 2)])
    done = swe_eval("shell", "tasks.jsonl", "a", "-p", "p.jsonl", status=2, cwd=folder)
    assert "--model m --attempt 1; --model m --attempt 2" in done.stderr
