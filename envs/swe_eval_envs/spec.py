"""A user's overrides for one repository, from the folder that `--envs` names."""

import datetime
import json
import tomllib
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from swe_eval.errors import InputError
from swe_eval.protocols import TestSettings
from swe_eval.records import Model, Record, digest
from swe_eval_envs.project import Checkout
from swe_eval_envs.recipe import Lock

M = TypeVar("M", bound=BaseModel)

LOCK_FILE = "lock.json"
SPEC_FILE = "spec.toml"

Version = Annotated[str, BeforeValidator(str), StringConstraints(pattern=r"^\d+(\.\d+){0,2}$")]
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

    commits: list[Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{7,64}$", to_lower=True)]] = []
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


class Overrides:
    """One repository's folder. It and each folder in it may hold a spec, with a lock or Dockerfile beside it."""

    def __init__(self, folder: Path | None) -> None:
        files = sorted(path for path in folder.rglob("*") if path.is_file()) if folder else []
        self.digest = digest(*(part for path in files for part in (path.name, path.read_bytes())))
        places = dict.fromkeys(
            path.parent for path in files if path.name in (SPEC_FILE, LOCK_FILE, "Dockerfile")
        )
        self._specs = {place: _read(place / SPEC_FILE, Spec) or Spec() for place in places}
        self._locks = {place: _read(place / LOCK_FILE, Lock) for place in places}

    def place(self, checkout: Checkout) -> Path | None:
        """The folder whose spec covers a commit. One that names the commit wins over one that does not."""
        covering = [place for place, spec in self._specs.items() if spec.covers(checkout)]
        covering = [place for place in covering if self._specs[place].commits] or covering
        if len(covering) > 1:
            raise InputError(
                f"Both {covering[0]} and {covering[1]} cover commit {checkout.commit[:12]}. "
                f"Narrow one with 'commits', 'since' or 'until' in its {SPEC_FILE}."
            )
        return covering[0] if covering else None

    def spec(self, checkout: Checkout) -> Spec:
        place = self.place(checkout)
        return self._specs[place] if place else Spec()

    def lock(self, checkout: Checkout) -> Lock | None:
        place = self.place(checkout)
        return self._locks[place] if place else None


def _read(path: Path, model: type[M]) -> M | None:
    if not path.exists():
        return None
    content = path.read_bytes()
    try:
        text = content.decode(json.detect_encoding(content))
        # A version typed without quotes must stay as typed: 3.10 is not 3.1.
        return model.model_validate(
            tomllib.loads(text, parse_float=str) if model is Spec else json.loads(text)
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: field '{'.'.join(map(str, first['loc']))}': {first['msg']}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
