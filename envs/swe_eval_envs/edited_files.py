"""Files that a user may have edited: reading them, and telling whether they are still as we wrote them."""

import json
import re
import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from swe_eval.data.fields import nearest
from swe_eval.data.rows import Row
from swe_eval.errors import InputError
from swe_eval.records import Record, digest

M = TypeVar("M", bound=BaseModel)

WRITTEN_FILE = ".written.json"
MAX_FILE_BYTES = 16 * 2**20


class Written(Record):
    """A fingerprint of each file that `build-env --out` wrote to a folder, by which an edit shows."""

    files: dict[str, str] = {}

    @classmethod
    def of(cls, folder: Path) -> "Written":
        return read_model(folder / WRITTEN_FILE, cls) or cls()

    def is_edited(self, folder: Path, name: str) -> bool:
        path = folder / name
        return path.exists() and self.files.get(name) != fingerprint(path.read_bytes())


def fingerprint(content: bytes) -> str:
    # git changes line endings on Windows, which is no edit.
    return digest(content.replace(b"\r\n", b"\n"))


def read_model(path: Path, model: type[M]) -> M | None:
    """A TOML or JSON file's content, or None if there is no such file."""
    if not path.is_file():
        return None
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, which is the limit.")
    content = path.read_bytes()
    try:
        text = content.decode(json.detect_encoding(content))
        if (place := text.find("\xa0")) >= 0:
            line = text.count("\n", 0, place) + 1
            raise ValueError(
                f"line {line} has a no-break space, as text from a web page may. Type a plain one."
            )
        # A version typed without quotes must stay as typed: 3.10 is not 3.1.
        fields = tomllib.loads(text, parse_float=str) if path.suffix == ".toml" else json.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}{_line_at_fault(str(error), text)}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(fields, dict):
        raise InputError(f"{path}: expected an object with fields, found {text.strip()[:30]!r}")
    if unknown := [name for name in fields if name not in model.model_fields]:
        hint = nearest(unknown[0], model.model_fields) or f" (the fields are {', '.join(model.model_fields)})"
        raise InputError(f"{path}: there is no field '{unknown[0]}'{hint}.")
    return Row(str(path), fields).parse(model)


def _line_at_fault(message: str, text: str) -> str:
    place = re.search(r"at line (\d+)", message)
    return f": {text.split(chr(10))[int(place[1]) - 1].rstrip()[:80]!r}" if place else ""
