"""Resolving requirements as of a day, giving way on those that are optional."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from swe_eval.protocols import JOB_FOLDER
from swe_eval.records import digest
from swe_eval_envs.protocols import Site
from swe_eval_envs.python.evidence import compiler_wanted
from swe_eval_envs.python.recipes import ANY_DATE, UV, compiler_of, with_packages
from swe_eval_envs.python.requirements import name_of, parse
from swe_eval_envs.recipe import CACHE, BuildFailed, Lock, Step

_MOST_CONCESSIONS = 40
_GRACE = timedelta(180)


@dataclass
class Resolution:
    """One resolution. It notes each concession that it makes."""

    site: Site
    lock: Lock
    """The interpreter to resolve for."""
    day: date
    binding: Sequence[str]
    optional: list[str] = field(default_factory=list)
    provided: Sequence[str] = ()
    """Pins of packages that conda has installed."""
    excluded: Sequence[str] = ()
    preferred: Sequence[str] = ()
    needed: Collection[str] = ()
    """Optional packages that the tests are known to want."""
    later: dict[str, str] = field(default_factory=dict)
    """Packages with a date of their own."""
    wheels_only: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    floors: list[str] = field(default_factory=list)

    def pins(self) -> list[str]:
        """Exact versions, each of which has been seen to install."""
        self.floors = self._newest_of_the_day()
        for _ in range(_MOST_CONCESSIONS):
            try:
                return self._attempt()
            except BuildFailed as failure:
                if not self._concede(" ".join(failure.text.split())):
                    raise
        return self._attempt()

    def _newest_of_the_day(self) -> list[str]:
        """A resolver that cannot have one dependency silently goes back years. A floor makes it say which."""
        wanted = [text for text in self.optional if name_of(text) in self.needed]
        try:
            pins = replace(self, binding=[], optional=wanted).versions("--no-deps") if wanted else []
        except BuildFailed:
            return []
        return [pin.replace("==", ">=") for pin in pins]

    def versions(self, *more: str) -> list[str]:
        """Exact versions, with no concession made and nothing installed."""
        answer = self.site.workshop.ask(self.site.project, with_packages(self.lock, []), self._step(*more))
        return sorted(line for line in answer.split() if "==" in line and parse(line))

    def _attempt(self) -> list[str]:
        site, provided = self.site, set(map(name_of, self.provided))
        pins = [pin for pin in self.versions() if name_of(pin) not in provided]
        lock = self.lock.model_copy(update={"options": self.lock.options | {"later": " ".join(self.later)}})
        if unbuildable := [pin for pin in pins if site.store.recall("needs-compiler", self._fact(pin))]:
            log = "".join(f"Failed to build `{pin}`: command 'false' failed\n" for pin in unbuildable)
            raise BuildFailed(f"{unbuildable[0]} needs a compiler", log.encode())
        try:
            site.workshop.build(site.project, with_packages(lock, pins))
        except BuildFailed as failure:
            # This holds at any date, so no other lock has to find it out again.
            if (pin := re.search(r"Failed to build `(\S+)`", failure.text)) and compiler_wanted(
                [failure.text]
            ):
                site.store.remember("needs-compiler", self._fact(pin[1]), b"yes")
            raise
        return pins

    def _fact(self, pin: str) -> str:
        return digest(pin, self.lock.conda, self.lock.platform)

    def _step(self, *more: str) -> Step:
        lists = {
            "wanted.txt": sorted({*self.binding, *self.optional, *self.floors}),
            "provided.txt": self.provided,
            "excluded.txt": self.excluded,
            "pins.txt": self.preferred,
        }
        options = [
            f"--exclude-newer {self.day}",
            *(f"--exclude-newer-package {name}={day}" for name, day in sorted(self.later.items())),
            *(f"--only-binary {name}" for name in sorted(self.wheels_only)),
            "--constraints provided.txt --excludes excluded.txt --output-file pins.txt",
            *more,
            f"--no-header --no-annotate --cache-dir {CACHE}/uv",
        ]
        return Step(
            name="resolve the requirements",
            script=f"{compiler_of(self.lock)}\ncd {JOB_FOLDER}\n{UV} pip compile wanted.txt {' '.join(options)} >&3",
            files={name: "".join(f"{line}\n" for line in lines) for name, lines in lists.items()},
            network=True,
            cache=True,
        )

    def _concede(self, log: str) -> bool:
        """Change one thing that the log blames. False if there is nothing left to change."""
        unbuilt = set(map(name_of, re.findall(r"Failed to (?:download and )?build `([\w.-]+)", log)))
        if unbuilt := unbuilt - set(self.wheels_only):
            self.wheels_only += unbuilt
            self.dropped += sorted(filter(self._is_dispensable, unbuilt))
            self.optional = [text for text in self.optional if name_of(text) not in self.dropped]
            return True
        without_wheels = re.search(r"([\w.-]+)\S* ha(?:s|ve) no usable wheels", log)
        if without_wheels and self._await_wheels(name_of(without_wheels[1])):
            return True
        # Files that were uploaded again carry the later date.
        for name in map(name_of, re.findall(r"there (?:are no versions|is no version) of ([\w.-]+)", log)):
            if self._move_date(name, log):
                return True
        named = [name_of(word) for word in re.findall(r"[A-Za-z][\w.-]*\w", log.partition("hint:")[0])]
        for name in reversed(named):
            if self._relax(name):
                return True
        return any(self._move_date(name, log) for name in named)

    def _is_dispensable(self, name: str) -> bool:
        return name in map(name_of, self.optional) and name not in self.needed

    def _await_wheels(self, name: str) -> bool:
        """Take a later release of a package that does not build, unless tests merely may want it."""
        dispensable = self._is_dispensable(name)
        days = [
            day
            for years in (1, 2, 4)
            if (day := str(self.day + timedelta(365 * years))) > self.later.get(name, "")
        ]
        if days and not dispensable:
            self.later[name] = days[0]
        return bool(days) and not dispensable

    def _move_date(self, name: str, log: str) -> bool:
        if f"`{name}` was filtered by `exclude-newer" not in log or self.later.get(name) == ANY_DATE:
            return False
        self.later[name] = ANY_DATE if name in self.later else str(self.day + _GRACE)
        return True

    def _relax(self, name: str) -> bool:
        """An optional requirement first loses its floor, then its version, and then its place."""
        if floors := [text for text in self.floors if name_of(text) == name]:
            self.floors.remove(floors[0])
            return True
        own = [text for text in self.optional if name_of(text) == name]
        self.optional = [text for text in self.optional if text not in own]
        if own and own != [name]:
            self.optional.append(name)
        else:
            self.dropped += own
        return bool(own)
