"""Damage to the store is mended, and never shows in a verdict."""

import os
import uuid
from dataclasses import replace
from pathlib import Path

import pytest
from projects import tally
from swe_eval_envs.layers.pool import PINNED_TIME

from swe_eval.grading.evaluator import Evaluator

HELPER = "testbed/tally/help.py"


def empty_as_after_a_power_cut(path):
    path.write_bytes(b"")
    os.utime(path, (PINNED_TIME, PINNED_TIME))


DAMAGE = {
    "a file overwritten": lambda layer: (layer.place / HELPER).write_text("raise SystemExit"),
    "a file emptied": lambda layer: empty_as_after_a_power_cut(layer.place / HELPER),
    "a file gone from the layer": lambda layer: (layer.place / HELPER).unlink(),
    "the manifest cut short": lambda layer: os.truncate(
        layer.layers.store.cache / "manifests" / layer.name, 50
    ),
    "a file that the patch needs gone from the pool": lambda layer: Path(
        layer.layers.pool.path(layer.manifest["testbed/tests/test_tally.py"])
    ).unlink(),
}


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    """What gets damaged is unlike any other test's, since they share the store."""
    mark = f"# {uuid.uuid4()}\n"
    files = {"tally/help.py": f"FIVE = 5\n{mark}", "tests/test_tally.py": mark}
    tests = "import tally.help\n\ndef test_double(): pass\n\n"
    tests += "def test_add(): assert tally.add(2, 3) == tally.help.FIVE\n"
    return tally(tmp_path_factory.mktemp("damage") / "tally", files, tests)[1]


@pytest.mark.parametrize("what", DAMAGE)
def test_a_right_patch_still_resolves(evaluator, task, what):
    evaluator.bench(task)
    DAMAGE[what](evaluator.backend.site(task).project.layer)
    verdict = Evaluator(replace(evaluator.settings, cache=False)).grade(task, task.patch)
    assert verdict.resolved, verdict.detail
    assert b"FIVE = 5" in (evaluator.backend.site(task).project.layer.place / HELPER).read_bytes()
