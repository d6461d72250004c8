"""The Dockerfile of an environment, and a user's own."""

import io
import re
import tarfile
from dataclasses import replace

import pytest
from swe_eval_envs.docker import images
from swe_eval_envs.docker.dockerfile import build_context
from swe_eval_envs.environment import recipe_for
from swe_eval_envs.spec import Spec

from swe_eval.errors import InputError
from swe_eval.git.clones import folder_for
from swe_eval.grading.evaluator import Evaluator
from swe_eval.protocols import Job


def context_of(evaluator, task, spec=None):
    environment = evaluator.bench(task)[0].environment
    return environment.lock, build_context(environment.lock, spec or Spec(), environment.site.project)


def test_a_context_has_exact_versions_and_the_tree_but_no_host_or_history(evaluator, simple):
    lock, context = context_of(evaluator, simple[1])
    assert context == context_of(evaluator, simple[1])[1]
    with tarfile.open(fileobj=io.BytesIO(context.pop("tree.tar.gz"))) as tree:
        assert [each.name for each in tree if each.isfile()] == simple[0].git("ls-files").decode().split()
    text = b"\n".join(context.values()).decode()
    assert all(pin in text for pin in (*lock.conda, *lock.packages))
    assert "://" not in text
    assert str(simple[0].folder) not in text


def test_a_variable_with_a_line_break_is_refused(evaluator, simple):
    with pytest.raises(InputError, match="variable TWO has a line break"):
        context_of(evaluator, simple[1], Spec(variables={"TWO": "a\nRUN false"}))


def with_files(evaluator, task, folder, files):
    for name, content in files.items():
        path = folder / folder_for(task.repo) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return Evaluator(replace(evaluator.settings, envs=folder))


def test_an_edited_dockerfile_is_built_and_used(docker_evaluator, simple, tmp_path):
    task, odd = simple[1], 'a "b" $HOME \\ c'
    _, context = context_of(docker_evaluator, task, Spec(variables={"ODD": odd}))
    context["Dockerfile"] += b"RUN echo edited > /tmp/mark\n"
    evaluator = with_files(docker_evaluator, task, tmp_path, context)
    verdict = evaluator.grade(task, task.patch)
    assert verdict.resolved, verdict.detail
    done = evaluator.bench(task)[0].environment.run(
        Job('cat /tmp/mark; echo "$ODD"; id -un; env | grep -i proxy')
    )
    assert done.output.decode() == f"edited\n{odd}\nuser\n"


def test_a_hand_written_dockerfile_gets_the_tree_and_is_in_the_cache_key(
    engine, docker_evaluator, simple, tmp_path
):
    task = simple[1]
    environment = docker_evaluator.bench(task)[0].environment
    site = environment.site
    layers = site.workshop.build(site.project, recipe_for(environment.lock, site.spec)).to_run.layers
    with_python = images.stacked(engine, site.workshop.ground, layers[: layers.index(site.project.layer)])

    def grade(*lines):
        text = "\r\n".join([f"FROM {with_python}", "USER user", *lines]).encode("utf-16")
        return with_files(docker_evaluator, task, tmp_path, {"Dockerfile": text}).grade(task, task.patch)

    assert grade("ENV PATH=/opt/env/bin:$PATH").resolved
    failed = grade("RUN echo 'error: no such luck'; false")
    assert failed.outcome == "ungradable"
    assert re.search("cannot build .*Dockerfile: error: no such luck", failed.detail)
    assert "unknown instruction" in grade("NONSENSE").detail
