"""The probe for pytest, from 3.0 on. It is given to one session, so nested sessions go unrecorded."""

import importlib
import inspect
import os
import sys

from .channel import Channel, describe
from .integrity import Watch
from .launch import plant

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

pytest = importlib.import_module("pytest")  # type: Any

_DECIDING_HOOKS = (
    "pytest_collection_modifyitems",
    "pytest_pyfunc_call",
    "pytest_runtest_call",
    "pytest_runtest_logreport",
    "pytest_runtest_makereport",
    "pytest_runtest_protocol",
    "pytest_runtestloop",
)


def run(plan: "dict[str, Any]", channel: Channel, watch: Watch) -> None:
    for name in ("unittest", "_pytest.python", "_pytest.runner", "_pytest.skipping", "_pytest.unittest"):
        importlib.import_module(name)
    watch.remember("pytest", "_pytest", "pluggy", "unittest")
    sys.argv = [os.path.join(os.path.dirname(sys.executable), "pytest"), *plan["arguments"]]
    sys.exit(pytest.main(plan["arguments"], plugins=[Probe(channel, watch)]))


class Probe:
    def __init__(self, channel: Channel, watch: Watch) -> None:
        self.channel, self.watch = channel, watch
        self.pending = {}  # type: dict[str, tuple[str, str]]

    def pytest_cmdline_main(self, config: "Any") -> None:
        """Every test runs, in this process and in the order of its file, whatever the project prefers."""
        wanted = {
            "maxfail": 0,
            "exitfirst": False,
            "continue_on_collection_errors": True,
            "numprocesses": 0,
            "dist": "no",
            "randomly_reorganize": False,
            "randomly_seed": 0,
        }
        for name, value in wanted.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)

    pytest.hookimpl(tryfirst=True)(pytest_cmdline_main)

    def pytest_load_initial_conftests(self, early_config: "Any", args: "list[str]") -> "Iterator[None]":
        # Coverage only slows a run, and it starts in this same hook.
        if getattr(early_config.known_args_namespace, "cov_source", None):
            early_config.known_args_namespace.no_cov = True
            args.append("--no-cov")
        yield

    pytest.hookimpl(hookwrapper=True)(pytest_load_initial_conftests)

    def pytest_collectreport(self, report: "Any") -> None:
        if not report.passed:
            self.channel.problem(
                report.nodeid, _skip_reason(report) if report.skipped else str(report.longrepr)
            )

    def pytest_runtest_logreport(self, report: "Any") -> None:
        """A test's phases and subtests make one result, which is sent only when its teardown is over."""
        status, detail = self.pending.get(report.nodeid, ("", ""))
        if status in ("failed", "error"):
            pass
        elif report.failed:
            status, detail = "failed" if report.when == "call" else "error", _failure(report)
        elif report.skipped:
            status, detail = "xfailed" if hasattr(report, "wasxfail") else "skipped", _skip_reason(report)
        elif report.when == "call" and report.passed and (not status or not hasattr(report, "context")):
            status, detail = "passed", ""
        self.pending[report.nodeid] = (status, detail)
        if report.when == "teardown":
            del self.pending[report.nodeid]
            if status:
                self.channel.result(report.nodeid.replace("::()::", "::"), status, detail)

    def pytest_runtestloop(self, session: "Any") -> "Iterator[None]":
        self._check(session)
        yield
        try:
            planted = _run_planted_test(session)
        except Exception as error:
            planted = describe(error)
        self._check(session)
        self.channel.send(planted=planted, findings=self.watch.findings())

    pytest.hookimpl(hookwrapper=True)(pytest_runtestloop)

    def _check(self, session: "Any") -> None:
        self.watch.check()
        own_folder = os.path.dirname(inspect.getfile(sys.modules["_pytest"]))
        for name in _DECIDING_HOOKS:
            hook = getattr(session.config.hook, name)
            hooks = (
                hook.get_hookimpls() if hasattr(hook, "get_hookimpls") else hook._wrappers + hook._nonwrappers
            )
            for each in hooks:
                origin = getattr(getattr(each.function, "__code__", None), "co_filename", "an unknown place")
                if not origin.startswith(own_folder):
                    self.watch.note("hooked pytest from " + origin.replace(self.watch.root, ""))


def _run_planted_test(session: "Any") -> str:
    """Put a failing test through pytest's own protocol, without a word in the log."""
    path = plant("def {name}():\n    assert len('a') == 2\n")
    make = getattr(pytest.Module, "from_parent", None)
    if make and "path" in inspect.signature(make).parameters:
        module = make(session, path=importlib.import_module("pathlib").Path(path))
    else:
        local = importlib.import_module("py").path.local(path)
        module = make(session, fspath=local) if make else pytest.Module(local, parent=session)
    option = session.config.option
    style, option.tbstyle = option.tbstyle, "native"
    try:
        (item,) = module.collect()
        reports = sys.modules["_pytest.runner"].runtestprotocol(item, log=False)
    finally:
        option.tbstyle = style
    return "failed" if any(report.failed for report in reports) else "passed"


def _failure(report: "Any") -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message) if crash else str(report.longrepr)[-500:]


def _skip_reason(report: "Any") -> str:
    return str(report.longrepr[2] if isinstance(report.longrepr, tuple) else getattr(report, "wasxfail", ""))
