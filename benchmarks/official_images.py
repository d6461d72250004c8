"""Local images for the official harness, with the interpreter, dependencies and tree of our own environments.

Where they differ from the published images, they cost that harness less time and never more:

- `conda activate`, `locale-gen` and `tox` are stand-ins that do nothing but what the tests need.
- The script's reinstall is the real pip, but offline, with no build isolation and no look at dependencies.
- git has two commits, and does not read files again whose size and time are unchanged.
"""

import shlex
from dataclasses import replace

from swe_eval_envs.docker import images
from swe_eval_envs.docker.images import Ground
from swe_eval_envs.docker.process import Setting
from swe_eval_envs.docker.pulls import Pulls
from swe_eval_envs.docker.workshop import DockerWorkshop, extended
from swe_eval_envs.environment import LockedEnvironment, recipe_for
from swe_eval_envs.recipe import PREFIX, Step

from swe_eval.data.tasks import Task
from swe_eval.grading.bench import Bench
from swe_eval.protocols import JOB_FOLDER, TREE
from swe_eval.records import digest

_REPOSITORY = "swe-eval-speed"

_STAND_INS = Step(
    name="add what the official script expects",
    script=f"""cd {JOB_FOLDER}
install -D activate /opt/miniconda3/bin/activate
install tox locale-gen /usr/local/bin/
install -m 644 pip.conf gitconfig /etc/
touch /etc/locale.gen
ln -sfn C.utf8 /usr/lib/locale/en_US.UTF-8
# Published images have bytecode for every package, as pip compiles what it installs.
export PATH={PREFIX}/bin:$PATH
python -c 'import pip' 2> /dev/null || python -m ensurepip
python -m compileall -qq -x /tests/ {PREFIX}/lib/python3.*/site-packages || true""",
    files={
        "activate": "conda() { :; }\n. /opt/miniconda3/variables\n",
        "tox": '#!/bin/bash\nwhile [ $# -gt 0 ] && [ "$1" != -- ]; do shift; done\n'
        'exec python -m pytest -rA "${@:2}"\n',
        "locale-gen": "#!/bin/sh\n",
        # pip reads "false" here as "do not isolate".
        "pip.conf": "[global]\nno-index = true\nno-deps = true\nno-build-isolation = false\n"
        "disable-pip-version-check = true\n",
        "gitconfig": "[core]\ncheckStat = minimal\ntrustctime = false\n[gc]\nauto = 0\n"
        "[user]\nname = Benchmark\nemail = benchmark@example.org\n",
    },
)

_SCRIPT = """#!/bin/bash
set -uxo pipefail
source /opt/miniconda3/bin/activate
conda activate testbed
cd /testbed
python -m pip install -e .
git apply -v - <<'END_OF_THE_TEST_PATCH'
{test_patch}
END_OF_THE_TEST_PATCH
: '>>>>> Start Test Output'
{command}
: '>>>>> End Test Output'
"""


def official_row(bench: Bench, task: Task, pulls: Pulls) -> Task:
    """A row with the image of a bench. One that has no script of its own gets one around our test command."""
    script = _SCRIPT.format(test_patch=task.test_patch.decode(errors="replace"), command=bench.command.shown)
    script = task.eval_script or script
    assert isinstance(bench.environment, LockedEnvironment)
    if version := bench.environment.lock.options.get("version"):
        # The reinstall would read this from git's tags, which the image lacks.
        script = script.replace("\n", f"\nexport SETUPTOOLS_SCM_PRETEND_VERSION={version}\n", 1)
    parser = {"unittest": "django"}.get(bench.command.runner, bench.command.runner)
    return task.changed(
        image=_image(bench, pulls),
        eval_script=script,
        log_parser=task.log_parser or f"parse_log_{parser}",
        eval_type=task.eval_type or "pass_and_fail",
        version=task.version or "0",
    )


def _image(bench: Bench, pulls: Pulls) -> str:
    environment, engine = bench.environment, pulls.engine
    assert isinstance(environment, LockedEnvironment)
    site, lock, commit = environment.site, environment.lock, bench.task.base_commit
    tag = digest(lock.conda, lock.tools, lock.packages, site.project.layer.name, commit, _STAND_INS)
    if not engine.image(f"{_REPOSITORY}:{tag}"):
        recipe = recipe_for(lock, site.spec)
        layers = site.workshop.build(site.project, recipe).to_run.layers
        tree_at = layers.index(site.project.layer)
        system = DockerWorkshop.on_base(site.project.layer.layers, engine, pulls.base()).ground
        below = images.stacked(engine, replace(system, user=0), layers[:tree_at])
        below = extended(engine, "speed", Setting(below, 0), _STAND_INS)
        merged = {path: entry for layer in layers[tree_at:] for path, entry in layer.manifest.items()}
        whole = images.stacked(engine, Ground(below, 0, below), [site.project.layer.layers.add(merged)])
        variables = {name: value for name, value in recipe.variables.items() if name not in ("HOME", "USER")}
        variables["PATH"] = f"/usr/local/bin:{variables['PATH']}"
        variables.pop("GIT_CONFIG_NOSYSTEM")
        exports = shlex.join(["export", *map("=".join, variables.items())])
        finish = Step(
            name="make the tree a git repository",
            script=f"""cp {JOB_FOLDER}/variables /opt/miniconda3/
cd {TREE}
git init -q && git -c core.compression=0 add --all --force && git commit -qm Base
# The script names the real commit, whose history is not here.
git update-ref refs/replace/{commit} HEAD
git commit -qm SWE-bench --allow-empty""",
            files={"variables": exports},
        )
        engine.api.tag(extended(engine, "speed", Setting(whole, 0), finish), _REPOSITORY, tag)
    return f"{_REPOSITORY}:{tag}"
