"""A user's overrides for one repository, from the folder that `--envs` names."""

import datetime
import json
import tomllib
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, StringConstraints

from swe_eval.data.rows import Row
from swe_eval.errors import InputError
from swe_eval.protocols import TestSettings
from swe_eval.records import Model, Record, digest
from swe_eval_envs.project import Checkout
from swe_eval_envs.recipe import Lock

M = TypeVar("M", bound=BaseModel)

LOCK_FILE = "lock.json"
SPEC_FILE = "spec.toml"
DOCKERFILE = "Dockerfile"
TREE_ARCHIVE = "tree.tar.gz"
WRITTEN_FILE = ".written.json"
MAX_FILE_BYTES = 16 * 2**20

Version = Annotated[str, BeforeValidator(str), StringConstraints(pattern=r"^\d+(\.\d+){0,2}$")]
Commit = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{7,64}$", to_lower=True)]
VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_]\w*$")]


class Service(Model):
    """A server that starts inside the sandbox, before the tests."""

    model_config = ConfigDict(extra="forbid")

    command: str
    port: int = Field(ge=1024, le=65535)
    """The tests start when this loopback port answers."""


class Spec(Record):
    """Whatever it leaves out is inferred."""

    model_config = ConfigDict(extra="forbid")

    commits: list[Commit] = []
    """The commits that it covers; with none, all that were made from `since` to `until`."""
    since: datetime.date = datetime.date.min
    until: datetime.date = datetime.date.max
    language: str | None = None
    python: Version | None = None
    node: Version | None = None
    date: datetime.date | None = None
    """Packages are as they were on this day."""
    packages: list[str] = []
    """More packages of the project's language. Each replaces what the project says of the same name."""
    conda: list[str] = []
    build: list[str] = []
    """Commands to run in the tree, after the inferred build."""
    variables: dict[VariableName, Annotated[str, BeforeValidator(str)]] = {}
    test: TestSettings = Field(default_factory=TestSettings)
    services: list[Service] = []

    def covers(self, checkout: Checkout) -> bool:
        named = not self.commits or checkout.commit.startswith(tuple(self.commits))
        return named and self.since <= checkout.day <= self.until

    @property
    def choices(self) -> dict[str, JsonValue]:
        """The fields that a lock settles."""
        settled = {"language", "python", "node", "date", "packages", "conda"}
        return self.model_dump(mode="json", include=settled, exclude_defaults=True)


class LockFile(Lock):
    """A lock, with what it was made for."""

    model_config = ConfigDict(extra="forbid")

    commits: list[Commit] = []
    """With none, it is for all that the spec beside it covers."""
    spec: dict[str, JsonValue] | None = None
    """The spec's choices when it was made. Once they change, it is out of date."""


class Written(Record):
    """A fingerprint of each file that `build-env --out` wrote to a folder, by which an edit shows."""

    files: dict[str, str] = {}

    @classmethod
    def of(cls, folder: Path) -> "Written":
        return _read(folder / WRITTEN_FILE, cls) or cls()

    def is_edited(self, folder: Path, name: str) -> bool:
        path = folder / name
        return path.exists() and self.files.get(name) != fingerprint(path.read_bytes())


def fingerprint(content: bytes) -> str:
    # git changes line endings on Windows, which is no edit.
    return digest(content.replace(b"\r\n", b"\n"))


class Overrides:
    """One repository's folder. It and each folder in it may hold a spec, a lock and a Dockerfile."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        named = _files_in(folder) if folder else {}
        files = named.values()
        self.digest = digest(*(part for name, path in named.items() for part in (name, path.read_bytes())))
        places = dict.fromkeys(
            path.parent for path in files if path.name in (SPEC_FILE, LOCK_FILE, DOCKERFILE)
        )
        self._locks = {place: lock for place in places if (lock := _read(place / LOCK_FILE, LockFile))}
        self._specs = {
            place: _read(place / SPEC_FILE, Spec) or Spec()
            for place in places
            if (place / SPEC_FILE).exists() or not (place in self._locks and self._locks[place].commits)
        }

    def place(self, checkout: Checkout) -> Path | None:
        """The folder whose spec covers a commit. One that names the commit wins, and then an inner one."""
        covering = [place for place, spec in self._specs.items() if spec.covers(checkout)]
        covering = [place for place in covering if self._specs[place].commits] or covering
        inner = [place for place in covering if not any(place in other.parents for other in covering)]
        return _only(inner, checkout, f"Narrow one with 'commits', 'since' or 'until' in its {SPEC_FILE}.")

    def lock_place(self, checkout: Checkout) -> Path | None:
        """The folder whose lock is for a commit, out of date or not."""
        naming = [
            place for place, lock in self._locks.items() if checkout.commit.startswith(tuple(lock.commits))
        ]
        place = self.place(checkout)
        general = place if place in self._locks and not self._locks[place].commits else None
        return _only(naming, checkout, f"Remove one {LOCK_FILE}.") or general

    def spec(self, checkout: Checkout) -> Spec:
        place = self.place(checkout)
        return self._specs[place] if place else Spec()

    def lock(self, checkout: Checkout) -> Lock | None:
        """The commit's lock, unless an edit of the spec has put it out of date."""
        if (place := self.lock_place(checkout)) is None:
            return None
        lock = self._locks[place]
        if lock.spec is None or lock.spec == self.spec(checkout).choices:
            return Lock.model_validate(lock.model_dump())
        if Written.of(place).is_edited(place, LOCK_FILE):
            raise InputError(
                f"{place / LOCK_FILE} was edited, and the spec has changed since it was made. "
                "Remove the lock to follow the spec, or remove the lock's field 'spec' to follow the lock."
            )
        return None

    def dockerfile(self, checkout: Checkout) -> Path | None:
        """The commit's Dockerfile, if the user wrote it or edited what it reads. Any other repeats a lock."""
        for place in filter(None, (self.lock_place(checkout), self.place(checkout))):
            written = Written.of(place)
            context = {DOCKERFILE, *written.files} - {SPEC_FILE, LOCK_FILE, TREE_ARCHIVE}
            if (place / DOCKERFILE).exists() and any(written.is_edited(place, name) for name in context):
                return place / DOCKERFILE
        return None


def _files_in(folder: Path) -> dict[str, Path]:
    """By relative path. The commit's own files are left out, since a backend takes them from the clone."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != TREE_ARCHIVE)
    return {path.relative_to(folder).as_posix(): path for path in paths}


def _only(places: list[Path], checkout: Checkout, advice: str) -> Path | None:
    if len(places) > 1:
        raise InputError(f"Both {places[0]} and {places[1]} cover commit {checkout.commit[:12]}. {advice}")
    return places[0] if places else None


def _read(path: Path, model: type[M]) -> M | None:
    if not path.exists():
        return None
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, which is the limit.")
    content = path.read_bytes()
    try:
        text = content.decode(json.detect_encoding(content))
        # A version typed without quotes must stay as typed: 3.10 is not 3.1.
        fields = tomllib.loads(text, parse_float=str) if model is Spec else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
    return Row(str(path), fields).parse(model)
