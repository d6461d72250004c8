"""Stands in for `python -m swebench.harness.run_evaluation`, with the flags of versions 4 and 5.

Example:
  python -m swe_eval.run_evaluation -d verified -p preds.jsonl -id first --max_workers 8

Any other option goes to `swe-eval evaluate`, as `--repos DIR` and `--rules official` do.
"""

import argparse
from collections.abc import Sequence

from swe_eval.cli.app import main as command_line
from swe_eval.cli.terminal import notice

_ABOUT_IMAGES = (
    ("--open_file_limit",),
    ("--force_rebuild",),
    ("--cache_level",),
    ("--clean",),
    ("-n", "--namespace"),
    ("--instance_image_tag",),
    ("--env_image_tag",),
)


def _boolean(text: str) -> bool:
    if text.lower() not in ("yes", "true", "t", "y", "1", "no", "false", "f", "n", "0"):
        raise argparse.ArgumentTypeError(f"expected true or false, found {text!r}")
    return text[0].lower() in "yt1"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m swe_eval.run_evaluation",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("-d", "--dataset_name", default="SWE-bench/SWE-bench_Lite", help="default: %(default)s")
    add("-s", "--split", help="default: test")
    add("-i", "--instance_ids", nargs="+", default=[], help="grade only these")
    add("-p", "--predictions_path", required=True, help="a file, or gold")
    add("-id", "--run_id", required=True)
    add("--max_workers", type=int, help="default: one for each core")
    add("-t", "--timeout", type=int, help="seconds for one test run; default: 1800")
    add("--report_dir", default=".")
    add("--rewrite_reports", type=_boolean, help="reports are always rewritten, from cached verdicts if any")
    add("--modal", type=_boolean, help="grading runs on this machine all the same")
    # Unless they are named, argparse takes these for abbreviations of --report_dir and --env_image_tag.
    add("--repo", action="append", default=[], help=argparse.SUPPRESS)
    add("--env", help=argparse.SUPPRESS)
    ignored = parser.add_argument_group("accepted, and without effect")
    for flags in _ABOUT_IMAGES:
        ignored.add_argument(*flags)
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    flags, others = _parser().parse_known_args(arguments)
    if flags.modal:
        notice("--modal has no effect: grading runs on this machine.")
    values = [
        ("--predictions", flags.predictions_path),
        ("--run-id", flags.run_id),
        ("--split", flags.split),
        ("--workers", flags.max_workers),
        ("--timeout", flags.timeout),
        ("--report-dir", flags.report_dir),
        ("--env", flags.env),
        *(("--repo", name) for name in flags.repo),
        *(("--instance", name) for name in flags.instance_ids),
    ]
    options = [f"{option}={value}" for option, value in values if value is not None]
    command_line(["evaluate", flags.dataset_name, *options, *others])


if __name__ == "__main__":
    main()
