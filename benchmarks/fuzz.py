"""Fuzz one reader of outside input, guided by coverage. It needs `pip install atheris`.

    python benchmarks/fuzz.py patch|tasks|predictions|channel [--seconds 600]

A reader may refuse its input with its own error. Any other exception, an input that takes over 5 s of CPU,
or more than 2 GiB of memory stops the run, and leaves the input in the current folder.
"""

import argparse
import base64
import itertools
import json
import os
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["swe_eval"]):
    from swe_eval.data.datasets import load_dataset
    from swe_eval.data.predictions import load_predictions
    from swe_eval.errors import InputError, PatchError
    from swe_eval.patches.apply import apply_patch
    from swe_eval.runners import junit_xml  # noqa: F401  (the channel's reader imports it late)
    from swe_eval.runners.channel import read_channel
    from swe_eval.trees import Changed, File, folders_of

Target = tuple[Callable[[bytes], None], list[bytes]]
"""What to call with each input, and the inputs to start from."""

TASK = {
    "instance_id": "a-1",
    "repo": "o/n",
    "base_commit": "abcdef1",
    "patch": "p",
    "test_patch": "t",
    "FAIL_TO_PASS": ["x"],
    "PASS_TO_PASS": '["y"]',
}


class Files(dict[str, File]):
    @property
    def paths(self) -> "Files":
        return self


def patch(_: Path) -> Target:
    tree = Files(
        {
            "f": File(b"a\nb\nc\n\na\nb\nc\nd\n"),
            "d/crlf": File(b"a\r\nb\r\n", "executable"),
            "d/open end": File(b"a\nb"),
            "link": File(b"d", "link"),
        }
    )

    def read(data: bytes) -> None:
        for trusted in (False, True):
            try:
                applied = apply_patch(data, tree, trusted=trusted)
            except PatchError as error:
                str(error).encode()
                continue
            "".join(applied.repairs).encode()
            after = Changed(tree, applied.changes).paths
            for path in applied.changes:
                assert not {"", ".", "..", ".git"} & set(path.lower().split("/")), path
                assert path not in after or not any(folder in after for folder in folders_of(path)), path

    def binary(method: bytes, data: bytes) -> bytes:
        packed = zlib.compress(data)
        line = bytes([64 + len(packed)]) + base64.b85encode(packed, pad=True)
        return b"diff --git a/f b/f\nGIT binary patch\n%s %d\n%s\n\n" % (method, len(data), line)

    edit = b"diff --git a/f b/f\nindex 1..2 100644\n--- a/f\n+++ b/f\n@@ -6,3 +6,3 @@\n b\n-c\n+C\n d\n"
    return read, [
        edit,
        edit.replace(b"\n", b"\r\n"),
        b"Look:\n```diff\n" + edit + b"\n- prose\n```\n",
        b"--- f\t2020-01-01 00:00\n+++ f\n@@ -2,2 +2,2 @@\n-a\n+A\n b\n@@ -9 +9 @@\n-d\n+D\n-- \n2.39\n",
        b"--- a/d/crlf\n+++ b/d/crlf\n@@ @@\n a\n-b\n+c\n",
        b"--- a/d/open end\t\n+++ b/d/open end\t\n@@ -1,2 +1,2 @@\n a\n-b\n\\ No newline\n+b\n",
        b'diff --git "a/\\351" "b/\\351"\nnew file mode 120000\n@@ -0,0 +1 @@\n+..\n\\ No newline\n',
        b"diff --git a/link b/link\ndeleted file mode 120000\n"
        b"--- /dev/null\n+++ b/link/x\n@@ -0,0 +1 @@\n+x\n",
        b"diff --git a/f b/d/crlf\nrename from f\nrename to d/crlf\n"
        b"diff --git a/x b/y\ncopy from f\ncopy to y\n",
        b"diff --git a/f b/f\nold mode 100644\nnew mode 100755\nBinary files a/f and b/f differ\n",
        binary(b"literal", b"\0\1\2"),
        binary(b"delta", b"\x0f\x04\x91\x02\x02\x02hi"),
    ]


def in_each_layout(record: dict[str, object]) -> list[bytes]:
    texts = [
        f"{json.dumps(record)}\n\n{json.dumps(record)}\n",
        json.dumps([record, record], indent=1),
        json.dumps({"a-1": record}, indent=1),
    ]
    return [text.encode() for text in texts] + [texts[0].encode("utf-16")]


def tasks(scratch: Path) -> Target:
    import pyarrow
    import pyarrow.parquet

    folder = scratch / "tasks" / "a-1"
    folder.mkdir(parents=True)
    for name, text in {"tests.json": json.dumps(TASK), "gold.patch": "", "test.patch": ""}.items():
        (folder / name).write_text(text)

    def read(data: bytes) -> None:
        path = folder / "task.yaml" if data.startswith(b"#") else scratch / "rows"
        path.write_bytes(data)
        with suppress(InputError):
            dataset = load_dataset(folder if data.startswith(b"#") else path)
            assert dataset.digest
            for task in dataset.tasks.values():
                labels = filter(None, [task.version, task.image, task.log_parser])
                "".join([task.instance_id, task.repo, task.script_command, *labels, *task.listed]).encode()

    script = ": 'Start Test Output'\npytest\n: 'End Test Output'\n"
    newer = {**TASK, "pass_to_pass": "['y', \"z\"]", "version": 1.5, "eval_script": script, "split": "dev"}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([TASK]), scratch / "seed")
    yaml = b"#\nversion: '1.10'\nimage: ~\ndatasets: &a\n- x\nsplit: *a\nnote: |\n  \"\\u00e9\"\n"
    return read, [*in_each_layout(TASK), *in_each_layout(newer), (scratch / "seed").read_bytes(), yaml]


def predictions(scratch: Path) -> Target:
    dataset = load_dataset([TASK, {**TASK, "instance_id": "a-2"}])

    def read(data: bytes) -> None:
        (scratch / "rows").write_bytes(data)
        with suppress(InputError):
            for each in load_predictions(scratch / "rows", dataset):
                assert each.instance_id in dataset.tasks and isinstance(each.model_patch, bytes)
                each.model_name_or_path.encode()

    plain = {"instance_id": "a-1", "model_name_or_path": "o/m", "model_patch": "\udce9\n", "attempt": 1}
    nested = {
        "instance_id": "a-2",
        "test_result": {"git_patch": None},
        "metadata": {"llm_config": {"model": "m"}},
    }
    return read, [*in_each_layout(plain), *in_each_layout(nested)]


def channel(_: Path) -> Target:
    def read(data: bytes) -> None:
        if data.startswith(b"<"):
            data = b"w" + json.dumps({"junit": base64.b64encode(data).decode()}).encode()
        seen = read_channel(data, "w")
        texts = [text for each in seen.results for text in (each.id, each.status, each.detail, each.title)]
        "".join([*texts, *seen.problems, *seen.findings, seen.planted or ""]).encode()

    events = [
        {"test": "t::a[\udce9]", "status": "passed", "detail": "", "title": "T"},
        {"test": [1, {"a": None}], "status": "failed", "detail": 1e400},
        {"problem": "m.py", "detail": "boom"},
        {"planted": "failed", "findings": ["x"]},
    ]
    junit = b'<?xml version="1.0" encoding="utf-8"?><testcase name="a"><failure>&lt;</failure></testcase>'
    lines = [b"\nw" + json.dumps(event).encode() + b"\n" for event in events]
    return read, [*lines, b"".join(lines * 2), junit]


def main() -> None:
    targets = {make.__name__: make for make in (patch, tasks, predictions, channel)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=targets)
    parser.add_argument("--seconds", type=int, default=600, help="of CPU time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        read, seeds = targets[options.target](Path(scratch))
        corpus = Path(scratch, "corpus")
        corpus.mkdir()
        for number, seed in enumerate(seeds):
            (corpus / str(number)).write_bytes(seed)
        inputs, started = itertools.count(), time.process_time()

        def read_in_time(data: bytes) -> None:
            # libFuzzer's own limits go by the clock, which says little on a busy machine.
            done, before = next(inputs), time.process_time()
            if before - started > options.seconds:
                print(
                    f"{options.target}: no fault in {done} inputs and {options.seconds} s of CPU", flush=True
                )
                shutil.rmtree(scratch)
                os._exit(0)
            read(data)
            assert time.process_time() - before < 5, "the input took too long"

        flags = ["-timeout=600", "-rss_limit_mb=2048", "-max_len=8192", "-len_control=0"]
        atheris.Setup([sys.argv[0], *flags, str(corpus)], read_in_time)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
