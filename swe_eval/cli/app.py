"""The root of the command line: finding commands, and turning errors into messages and exit statuses."""

import inspect
import os
import signal
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import typer

from swe_eval import plugins
from swe_eval.cli.options import OptionGroup
from swe_eval.cli.terminal import notice
from swe_eval.errors import InputError, SweEvalError

_OWN_COMMANDS = {name: f"swe_eval.cli.{name}:{name}" for name in ("demo", "evaluate", "shell", "runs")}
_INTERRUPTED = 128 + signal.SIGINT


def _show_version(wanted: bool | None) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"swe-eval {version('swe-eval')}")
        raise typer.Exit


# With a default of False, typer would import pydantic to check it, before every `--help`.
def _root(
    version: bool | None = typer.Option(None, "--version", callback=_show_version, help="Show the version."),
) -> None:
    """Grade patches against a repository's tests, without Docker or root.

    \b
    Examples:
      swe-eval demo
      swe-eval evaluate verified -p preds.jsonl
    """


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    # Rich's help and tracebacks would double the time that `--help` takes.
    app = typer.Typer(
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        add_completion=False,
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_root)
    for name, path in _commands(arguments[0] if arguments else "").items():
        try:
            command = plugins.load("commands", path)
        except InputError as error:
            notice(f"The command '{name}' is not available. {error}")
            continue
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(flattened(command))
    guarded(lambda: app(arguments, prog_name="swe-eval"))


def _commands(wanted: str) -> dict[str, str]:
    """The import path of the wanted command; of every command, if there is none of that name."""
    known = _OWN_COMMANDS if wanted in _OWN_COMMANDS else _OWN_COMMANDS | plugins.offered("commands")
    return {wanted: known[wanted]} if wanted in known else known


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """A command in whose signature each `OptionGroup` is replaced by that group's options."""
    groups: dict[str, type] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if isinstance(parameter.annotation, type) and issubclass(parameter.annotation, OptionGroup):
            groups[name] = parameter.annotation
            parameters += inspect.signature(parameter.annotation).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(
                **{field: values.pop(field) for field in inspect.signature(group).parameters}
            )
        guarded(lambda: command(**values))

    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    by_keyword = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__dict__["__signature__"] = inspect.Signature(by_keyword)
    return run


def guarded(work: Callable[[], object]) -> None:
    """Do a command's work. What the user can act on ends it with a message, and no traceback."""
    # A scheduler stops a job with SIGTERM, and sandboxes have to be cleared away then as well.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        work()
    except KeyboardInterrupt:
        notice("Interrupted. What was finished is saved, and the same command carries on from there.")
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (SweEvalError, OSError) as error:
        for line in f"Error: {error}".split("\n"):
            notice(line)
        sys.exit(2 if isinstance(error, InputError) else 1)
