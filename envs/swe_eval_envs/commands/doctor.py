"""`swe-eval doctor`."""

from typing import Annotated

from typer import Option

from swe_eval.cli.options import Json
from swe_eval.cli.terminal import say, say_json


def doctor(
    network: Annotated[
        bool, Option("--network", help="Also ask conda-forge and PyPI for a package.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Say what works on this machine, and how to fix what does not.

    Exits with 1 if nothing can be graded here. One working backend is enough.

    \b
    Example:
      swe-eval doctor --network
    """
    from swe_eval_envs.commands.examining import examine

    health = examine(network=network)
    if as_json:
        say_json(health.model_dump())
    else:
        for finding in health.findings:
            say(f"{finding.state:<5}{finding.subject:<13}{finding.detail}")
            for line in finding.fix:
                say(f"{'':<18}{line}")
        say()
        say(health.conclusion)
    if not health.can_grade:
        raise SystemExit(1)
