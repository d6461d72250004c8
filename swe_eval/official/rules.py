"""The official policy: whatever `git apply` or `patch` makes of a prediction runs, and its log is believed."""

import shlex
from dataclasses import replace

from swe_eval.data.tasks import Task
from swe_eval.errors import PatchError
from swe_eval.grading.bench import Bench, Observation, run_job, why_stopped
from swe_eval.grading.controls import Controls
from swe_eval.grading.verdict import Verdict
from swe_eval.official import script
from swe_eval.official.applying import APPLY, apply_officially, check_applied, job_files
from swe_eval.official.logs import grade_log
from swe_eval.official.table import Parser, parser_for
from swe_eval.protocols import JOB_FOLDER, Completed, Environment, Job, Limits


class OfficialRules:
    reported_as_errors = ("patch_rejected", "timeout")

    def grade(
        self, bench: Bench, controls: Controls, patch: bytes, gold: Observation | None
    ) -> tuple[Verdict, bytes]:
        verdict, log = _grade_built(bench, patch)
        if verdict.reason != "tests_failed" or {"failed", "error"} & set(verdict.failures.values()):
            return verdict, log
        # A test that the log does not show may only be spelled otherwise here than in the published image.
        control, control_log = (
            (verdict, log) if patch == bench.task.patch else _grade_built(bench, bench.task.patch)
        )
        if control.resolved:
            return verdict, log
        cause = f"{control.first_failure} is {control.detail}" if control.first_failure else control.detail
        detail = f"the gold patch fails the official rules in this environment ({cause}); try --env image"
        return Verdict(outcome="ungradable", detail=detail, command=control.command), control_log

    def grade_in_image(
        self, task: Task, environment: Environment, limits: Limits, network: bool, patch: bytes
    ) -> tuple[Verdict, bytes]:
        parser = parser_for(task)
        try:
            files = job_files(patch) | {"eval.sh": script.image_script(task).encode(errors="surrogateescape")}
            command = f"{APPLY}\nbash {JOB_FOLDER}/eval.sh 3>&-"
            completed = run_job(environment, Job(command, files=files, limits=limits, network=network))
            check_applied(completed)
        except PatchError as error:
            return _rejected(error)
        return _graded(task, completed, parser, task.script_command, limits)


def _grade_built(bench: Bench, patch: bytes) -> tuple[Verdict, bytes]:
    task, environment = bench.task, bench.environment
    parser = parser_for(task, bench.command.runner)
    try:
        changes = apply_officially(patch, bench.files.start, environment.run, script.test_files_reset(task))
    except PatchError as error:
        return _rejected(error)
    own = script.test_command(task)
    command = (
        f"{own} {shlex.join(environment.test_settings.arguments)}".rstrip() if own else bench.command.shown
    )
    # The task's test files are not forced on the tree: where the prediction blocked them, its own stay.
    tests = {
        path: file for path, file in bench.files.tests.items() if path in changes and changes[path] == file
    }
    others = {path: file for path, file in changes.items() if path not in tests}
    job = replace(bench.job(script.with_markers(command), others), tests=tests)
    return _graded(task, run_job(environment, job), parser, command, bench.limits)


def _graded(
    task: Task, completed: Completed, parser: Parser, command: str, limits: Limits
) -> tuple[Verdict, bytes]:
    log = completed.output
    if completed.stopped:
        verdict = Verdict(
            outcome="unresolved", reason=completed.stopped, detail=why_stopped(completed, limits)
        )
        if completed.stopped == "timeout":
            log += b"\n\nTimeout error: %.0f seconds exceeded." % limits.timeout_sec
    else:
        verdict = grade_log(task, log, parser)
    return verdict.model_copy(update={"command": command, "seconds": round(completed.seconds, 3)}), log


def _rejected(error: PatchError) -> tuple[Verdict, bytes]:
    return Verdict(outcome="unresolved", reason="patch_rejected", detail=str(error)), b""
