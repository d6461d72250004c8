"""Fixtures for tests that need a Docker engine, or that run on both backends."""

import shutil
import subprocess

import pytest
from swe_eval_envs.docker import system

from swe_eval.errors import SetupError
from swe_eval.grading.evaluator import Evaluator, Settings

_OWN_BASE = "swe-eval-test-base"


@pytest.fixture(scope="session")
def engine(store):
    """The Docker engine, with a base image. Where Debian's tool can make one, no registry is needed."""
    from swe_eval_envs.docker.engine import Engine

    try:
        found = Engine(store)
    except SetupError:
        pytest.skip("no Docker engine answers")
    with pytest.MonkeyPatch.context() as patch:
        if system.base_image() == system.DEFAULT_BASE and shutil.which("mmdebstrap"):
            _make_base(found)
            patch.setenv("SWE_EVAL_BASE_IMAGE", _OWN_BASE)
        yield found


def _make_base(engine):
    with engine.store.lock(_OWN_BASE), engine.store.scratch() as scratch:
        if not engine.image(_OWN_BASE):
            certificates = "/etc/ssl/certs/ca-certificates.crt"
            options = ["--variant=apt", "--include=ca-certificates,git,netbase,patch"]
            trust = f"--customize-hook=upload {certificates} {certificates}"
            subprocess.run(["mmdebstrap", *options, trust, "bookworm", scratch / "base.tar"], check=True)
            engine.api.import_image_from_file(str(scratch / "base.tar"), _OWN_BASE)


@pytest.fixture(scope="session")
def docker_evaluator(store, engine):
    return Evaluator(Settings(store=store, backend="docker"))


@pytest.fixture(scope="session", params=["evaluator", "docker_evaluator"], ids=["sandbox", "docker"])
def any_evaluator(request):
    """An evaluator on each backend in turn. For other settings, `replace` its own."""
    return request.getfixturevalue(request.param)
