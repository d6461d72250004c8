"""One candidate environment, before its versions are resolved."""

from dataclasses import dataclass
from datetime import date, timedelta


@dataclass(frozen=True)
class Plan:
    """The choices that a search varies."""

    python: str
    """A minor version, or a patch release."""
    day: date
    why: str
    of_the_day: bool = False
    """Whether the interpreter is the patch release of the day, and not the last one."""
    as_package: bool = True
    compilers: bool = False
    borrows_after: timedelta | None = None
    """If set, binaries come from the last release that was out this long after the commit."""
    tools: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    held_back: tuple[str, ...] = ()
    """Packages that proved too new. Each mention takes one a year further back."""
    programs: tuple[str, ...] = ()
    """Programs and system libraries, from conda-forge."""
    libraries: tuple[str, ...] = ()
    """Python packages from conda-forge."""

    @property
    def minor(self) -> int:
        return int([*self.python.split("."), "0"][1])
