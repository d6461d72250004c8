"""Data sets that only the `datasets` library can read: the Hugging Face hub, and its saved folders."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from swe_eval.data.rows import Row, as_json, read_rows
from swe_eval.errors import InputError, PassingFault
from swe_eval.records import digest
from swe_eval.store import Store

ALIASES = {
    "verified": "SWE-bench/SWE-bench_Verified",
    "lite": "SWE-bench/SWE-bench_Lite",
    "full": "SWE-bench/SWE-bench",
    "multilingual": "SWE-bench/SWE-bench_Multilingual",
    "multimodal": "SWE-bench/SWE-bench_Multimodal",
}
FRESH_FOR_SEC = 24 * 3600


def hub_id(name: str) -> str:
    """The id behind an alias, in any of its usual spellings; any other name as it is."""
    short = name.lower().replace("_", "-").replace("swebench", "swe-bench")
    return ALIASES.get("full" if short == "swe-bench" else short.removeprefix("swe-bench-"), name)


def read_hub(name: str, split: str, store: Store) -> Iterator[Row]:
    """Rows from a copy in the store, since importing `datasets` and asking the hub takes seconds."""
    copy = store.cache / "datasets" / f"{digest(name, split)}.jsonl"
    if not copy.exists():
        _download(name, split, copy, store)
    elif time.time() - copy.stat().st_mtime > FRESH_FOR_SEC:
        # Work that was prepared with a network must go on without one.
        with suppress(PassingFault):
            _download(name, split, copy, store)
    try:
        for number, row in enumerate(read_rows(copy), 1):
            yield Row(f"{name}, row {number}", row.fields)
    except InputError:
        copy.unlink()
        raise PassingFault(f"The stored copy of {name} was damaged. Run the command again.") from None


def _download(name: str, split: str, copy: Path, store: Store) -> None:
    import datasets

    try:
        # Without a network this gives the library's own cached copy.
        rows = datasets.load_dataset(name, split=split)
    except (FileNotFoundError, ValueError) as error:
        raise InputError(f"'{name}' is not a file here, and the hub cannot give it: {error}") from None
    except Exception as error:  # The HTTP client's errors have no base class in common with the library's.
        raise PassingFault(f"'{name}' is not a file here, and the hub did not answer: {error}") from None
    copy.parent.mkdir(parents=True, exist_ok=True)
    with store.scratch() as scratch:
        with (scratch / "rows").open("w") as file:
            file.writelines(json.dumps(row, default=as_json) + "\n" for row in rows)
        (scratch / "rows").replace(copy)


def read_saved(folder: Path, split: str) -> Iterator[Row]:
    """Rows of a folder written by `save_to_disk`."""
    import datasets

    try:
        rows = datasets.load_from_disk(str(folder))
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{folder} is a damaged saved data set: {error}") from None
    if isinstance(rows, datasets.DatasetDict):
        if split not in rows:
            raise InputError(f"{folder} has no split '{split}': choose from {', '.join(rows)}.")
        rows = rows[split]
    for number, fields in enumerate(rows, 1):
        yield Row(f"{folder}, row {number}", fields)
