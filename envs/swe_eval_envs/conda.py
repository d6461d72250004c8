"""Interpreters, compilers and programs, from conda-forge."""

import asyncio
import json
import platform
from collections.abc import Coroutine, Iterator, Sequence
from datetime import UTC, date, datetime, time
from typing import TYPE_CHECKING, Any, TypeVar

from swe_eval.errors import PassingFault
from swe_eval.git.command import without_credentials
from swe_eval.records import digest
from swe_eval.store import Store
from swe_eval_envs.layers.archive import Member, walk
from swe_eval_envs.recipe import PREFIX, BuildFailed

if TYPE_CHECKING:
    from rattler import RepoDataRecord

T = TypeVar("T")

_OLDEST_GLIBC = "2.28"
"""Locks are solved for this C library, not the host's, so that they build on other machines too."""


def platform_for(machine: str) -> str:
    return "linux-" + {"x86_64": "64", "amd64": "64", "arm64": "aarch64"}.get(machine.lower(), machine)


def host_platform() -> str:
    return platform_for(platform.machine())


def resolve(store: Store, specs: Sequence[str], target: str, day: date | None = None) -> list[str]:
    """Exact packages for some specs, as of a day or else the newest. The first answer stays."""
    key = digest(sorted(specs), target, str(day))
    if (known := store.recall("conda-locks", key)) is None:
        with store.lock(key):
            if (known := store.recall("conda-locks", key)) is None:
                records = _solve(store, specs, target, day)
                known = json.dumps(
                    sorted(f"{r.name.normalized}={r.version}={r.build}" for r in records)
                ).encode()
                store.remember("conda-locks", key, known)
    pins: list[str] = json.loads(known)
    return pins


def version_in(pins: Sequence[str], name: str) -> str | None:
    return next((pin.split("=")[1] for pin in pins if pin.startswith(f"{name}=")), None)


def install(store: Store, pins: Sequence[str], target: str) -> Iterator[Member]:
    """The files of some exact packages, made to work at `PREFIX`. No package's own scripts are run."""
    import rattler

    records = _solve(store, pins, target, None)
    with store.scratch() as scratch:
        _wait(
            rattler.install(
                records,
                scratch / "prefix",
                cache_dir=store.cache / "conda" / "packages",
                platform=rattler.Subdir(target),
                show_progress=False,
                alternative_target_prefix=PREFIX,
            )
        )
        for path, file in walk(scratch / "prefix", PREFIX[1:]):
            # These records name the channel's address and this machine's folders.
            if not path.startswith(f"{PREFIX[1:]}/conda-meta/"):
                yield path, file


def _solve(store: Store, specs: Sequence[str], target: str, day: date | None) -> "list[RepoDataRecord]":
    import rattler
    from rattler.exceptions import InvalidMatchSpecError, SolverError

    system = {"__unix": "0", "__linux": "4.18", "__glibc": _OLDEST_GLIBC}
    try:
        return _wait(
            rattler.solve(
                ["conda-forge"],
                [rattler.MatchSpec(spec) for spec in specs],
                gateway=rattler.Gateway(cache_dir=store.cache / "conda" / "index"),
                platforms=[target, "noarch"],  # type: ignore[list-item]
                virtual_packages=[
                    rattler.GenericVirtualPackage(
                        rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
                    )
                    for name, version in system.items()
                ],
                exclude_newer=datetime.combine(day, time.max, UTC) if day else None,
            ),
            SolverError,
        )
    except (SolverError, InvalidMatchSpecError) as error:
        first_line = str(error).strip().partition("\n")[0]
        raise BuildFailed(
            f"conda-forge cannot supply {', '.join(specs[:6])}: {first_line}", str(error).encode()
        ) from None


def _wait(work: Coroutine[Any, Any, T], *expected: type[Exception]) -> T:
    from concurrent.futures import ThreadPoolExecutor

    try:
        # A thread of its own, because the caller's may already run an event loop, as in a notebook.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, work).result()
    except expected:
        raise
    except Exception as error:
        raise PassingFault(f"Cannot download from conda-forge: {without_credentials(str(error))}") from None
