"""A program that solves and installs conda packages. It is a process of its own, as it takes much memory.

It reads a JSON request and prints the exact packages, one to a line.
"""

import asyncio
import json
import os
import sys
from datetime import UTC, date, datetime, time
from pathlib import Path

UNSOLVABLE = 3
"""The exit status when no set of packages meets the request."""

_SYSTEM = {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}
"""Locks are solved for an old system, not for the host, so that they build on other machines too."""


async def serve(
    specs: list[str], platform: str, cache: str, day: str | None = None, into: str = "", prefix: str = ""
) -> int:
    import rattler
    from rattler.exceptions import InvalidMatchSpecError, SolverError

    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in _SYSTEM.items()
    ]
    try:
        records = await rattler.solve(
            ["conda-forge"],
            [rattler.MatchSpec(spec) for spec in specs],
            gateway=rattler.Gateway(cache_dir=Path(cache, "index")),
            platforms=[rattler.Subdir(platform), "noarch"],
            virtual_packages=system,
            exclude_newer=datetime.combine(date.fromisoformat(day), time.max, UTC) if day else None,
        )
    except (SolverError, InvalidMatchSpecError) as error:
        print(error, file=sys.stderr)
        return UNSOLVABLE
    if into:
        await rattler.install(
            records,
            into,
            cache_dir=Path(cache, "packages"),
            platform=rattler.Subdir(platform),
            show_progress=False,
            alternative_target_prefix=prefix,
        )
    print(*sorted(f"{each.name.normalized}={each.version}={each.build}" for each in records), sep="\n")
    return 0


if __name__ == "__main__":
    status = asyncio.run(serve(**json.load(sys.stdin)))
    sys.stdout.flush()
    # The library's threads can crash an interpreter that is shutting down.
    os._exit(status)
