"""`doctor`, on this machine and on the settings of others."""

import pytest
from swe_eval_envs.commands.examining import examine
from swe_eval_envs.commands.namespaces import cures
from swe_eval_envs.sandbox.bwrap import Bubblewrap

from swe_eval.store import Store


@pytest.fixture(autouse=True)
def _no_engine(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")


def by_subject(health):
    return {finding.subject: finding for finding in health.findings}


def test_one_backend_is_enough(store):
    health = examine(store)
    findings = by_subject(health)
    assert (findings["sandbox"].state, findings["docker"].state, health.can_grade) == ("ok", "no", True)
    assert "DOCKER_HOST" in findings["docker"].fix[0]


def test_with_no_backend_nothing_can_be_graded(store, monkeypatch):
    refusal = ["/bin/sh", "-c", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"]
    monkeypatch.setattr(Bubblewrap, "_launcher", refusal)
    health = examine(store)
    sandbox = by_subject(health)["sandbox"]
    assert not health.can_grade and "uid map" in sandbox.detail and sandbox.fix


def test_a_store_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    health = examine(Store.at(tmp_path / "file"))
    assert not health.can_grade and "SWE_EVAL_HOME" in by_subject(health)["store"].fix[0]


@pytest.mark.parametrize(
    ("path", "content", "advice"),
    [
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "/store/layers/*/opt/env/bin/bwrap"),
        ("proc/sys/kernel/unprivileged_userns_clone", "0\n", "kernel.unprivileged_userns_clone=1"),
        ("proc/sys/user/max_user_namespaces", "0\n", "user.max_user_namespaces=15000"),
        ("proc/sys/kernel/osrelease", "5.4.0-150-generic\n", "5.11"),
        (".dockerenv", "", "seccomp=unconfined"),
    ],
)
def test_each_restriction_has_its_cure(path, content, advice, tmp_path):
    assert advice not in "\n".join(cures("", "/store", tmp_path))
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_text(content)
    assert advice in "\n".join(cures("", "/store", tmp_path))
