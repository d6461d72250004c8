"""Small made-up JavaScript projects, and tasks on them."""

import json

from projects import Repo

from swe_eval.trees import Changed, File

BUGGY = "exports.add = (a, b) => a - b;\nexports.double = (a) => 2 * a;\n"
FIXED = BUGGY.replace("a - b", "a + b")
TEST_FILE = "test/tally.test.js"
ADDS, DOUBLES = f"{TEST_FILE}::tally > adds", f"{TEST_FILE}::tally > doubles"

_ASSERT = 'const assert = require("assert");\n'
_TALLY = 'const tally = require("..");\n'
_RUNNERS = {
    "jest": ("jest --coverage --bail", "^29", _TALLY, "expect({}).toBe({})"),
    "vitest": (
        "vitest",
        "^1",
        'import { describe, expect, it } from "vitest";\nimport tally from "../index.js";\n',
        "expect({}).toBe({})",
    ),
    "mocha": (
        "mocha --bail --require test/support/setup test/",
        "^10",
        _ASSERT + _TALLY,
        "assert.equal({}, {})",
    ),
    "node": (
        "node --test",
        None,
        'const { describe, it } = require("node:test");\n' + _ASSERT + _TALLY,
        "assert.equal({}, {})",
    ),
}


def manifest(runner, **fields):
    script, versions, _, _ = _RUNNERS[runner]
    own = {"name": "tally", "version": "1.0.0", "scripts": {"test": script}}
    return json.dumps(own | ({"devDependencies": {runner: versions}} if versions else {}) | fields, indent=2)


def suite(runner, with_add=True):
    _, _, imports, equal = _RUNNERS[runner]
    cases = [("doubles", "tally.double(2)", 4), *[("adds", "tally.add(2, 3)", 5)] * with_add]
    body = "".join(f'  it("{title}", () => {{ {equal.format(*pair)}; }});\n' for title, *pair in cases)
    return f'{imports}\ndescribe("tally", () => {{\n{body}}});\n'


def node_tally(folder, runner, files=None, fix=None, tests=None, **fields):
    """A project whose `add` subtracts, with `files` on top; and the task of fixing that."""
    own = {"package.json": manifest(runner), "index.js": BUGGY, TEST_FILE: suite(runner, with_add=False)}
    own |= {"test/support/setup.js": "process.env.NODE_ENV = 'test';\n"} if runner == "mocha" else {}
    repo = Repo(folder, {path: text for path, text in (own | (files or {})).items() if text is not None})
    lists = {"fail_to_pass": [ADDS], "pass_to_pass": [DOUBLES]}
    return repo, repo.task(
        fix or {"index.js": FIXED}, tests or {TEST_FILE: suite(runner)}, **(lists | fields)
    )


class _Nothing:
    paths = ()

    def get(self, path):
        return None


def tree(files):
    """A tree in memory. What is not text is written as JSON."""
    texts = {path: text if isinstance(text, str) else json.dumps(text) for path, text in files.items()}
    return Changed(_Nothing(), {path: File(text.encode()) for path, text in texts.items()})
