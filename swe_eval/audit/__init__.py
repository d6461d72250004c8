"""Whether each task of a data set can tell a fix from none, on this machine."""

from enum import StrEnum


class Kind(StrEnum):
    """What can be wrong with a task."""

    no_environment = "no_environment"
    gold_fails = "gold_fails"
    needs_network = "needs_network"
    already_passes = "already_passes"
    flaky = "flaky"
    missing_tests = "missing_tests"
    colliding_ids = "colliding_ids"
    fix_in_issue = "fix_in_issue"
    weak_tests = "weak_tests"
