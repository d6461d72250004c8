"""Which runner a JavaScript project gets, and with what command."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from node_projects import ADDS, TEST_FILE, manifest, suite, tree

from swe_eval.data.tasks import Task
from swe_eval.protocols import TestResult, TestSettings
from swe_eval.runners.javascript_files import hook, with_test_settings
from swe_eval.runners.recognise import recognise, runner_named
from swe_eval.trees import File

TESTS = {TEST_FILE: suite("mocha"), "test/deep/more.test.js": "it('more', () => {})", "test/setup.js": ""}


def task(listed=(), changed=None, script=None):
    row = {"instance_id": "a", "repo": "a/b", "base_commit": "0" * 40, "patch": "", "PASS_TO_PASS": []}
    row["eval_script"] = script and f": Start Test Output\n{script}\n: End Test Output\n"
    return Task.model_validate(
        row | {"FAIL_TO_PASS": list(listed), "test_patch": f"+++ b/{changed}\n" * bool(changed)}
    )


def command(scripts, row=None, changed=(), files=None):
    row, project = row or task(), tree({"package.json": {"scripts": scripts}} | TESTS | (files or {}))
    return runner_named(recognise(row, project)).command(row, project, changed, TestSettings())


@pytest.mark.parametrize(
    ("scripts", "shown"),
    [
        ({"test": "cross-env A=1 jest --coverage --bail 2 -c a.json"}, "A=1 npx jest -c a.json"),
        (
            {"test": "npm run lint && npm run unit -- -i", "lint": "eslint jest", "unit": "jest"},
            "npx jest -i",
        ),
        ({"test": "run-s check:*", "check:unit": "vitest watch --coverage"}, "npx vitest run"),
        ({"test": "nyc --reporter=text mocha -b test/*.test.js 2>&1"}, f"npx mocha {TEST_FILE}"),
        ({"test": "c8 mocha --check-leaks 'test/**/*.js'"}, "npx mocha --check-leaks 'test/**/*.js'"),
        (
            {"test": "node --expose-gc node_modules/jest/bin/jest.js"},
            "node --expose-gc node_modules/jest/bin/jest.js",
        ),
        (
            {"test": "node lint.js; node --test"},
            "node --test",
        ),
        ({"test": "karma start", "test:watch": "jest --watch -i", "test:node": "jest"}, "npx jest"),
        ({"test": "react-scripts test --env jsdom"}, "npx react-scripts test --env jsdom"),
        ({"test": "yarn test && yarn mocha"}, "npx mocha"),
    ],
)
def test_the_command_is_the_projects_own_without_coverage_or_watching(scripts, shown):
    assert command(scripts).shown == shown


def test_a_task_runs_only_its_own_files_with_the_projects_helpers():
    chosen = command({"test": "mocha test/setup.js test/ --recursive"}, task([ADDS], TEST_FILE), [TEST_FILE])
    assert chosen.shown == f"npx mocha --recursive test/setup.js {TEST_FILE}"


def test_a_listed_title_that_the_changed_files_lack_runs_the_whole_suite():
    assert command({"test": "jest"}, task(["adds"], TEST_FILE), [TEST_FILE]).shown == f"npx jest {TEST_FILE}"
    assert command({"test": "jest"}, task(["adds", "more"], TEST_FILE), [TEST_FILE]).shown == "npx jest"


def test_a_rows_script_decides_and_its_filter_lets_the_planted_test_through():
    row = task(["adds"], TEST_FILE, f"(timeout 10s npx mocha -R tap {TEST_FILE} -g 'a b') | cat")
    chosen = command({"test": "jest"}, row, [TEST_FILE])
    assert chosen.shown == f"npx mocha -R tap -g 'a b' {TEST_FILE}"
    assert chosen.plan["runs"][0]["options"][-1] == "a b|planted to fail"


def test_a_workspace_runs_each_test_from_its_own_package():
    path = "packages/a/src/a.spec.ts"
    files = {f"packages/{name}/package.json": manifest("vitest") for name in "ab"} | {
        path: "test('a', () => {})"
    }
    chosen = command({"test": "pnpm -r test"}, task([f"{path} > a"], path), [path], files)
    assert chosen.shown == "(cd packages/a && npx vitest run src/a.spec.ts)"


def test_node_gets_a_run_for_each_file_that_it_would_find():
    runs = command({"test": "node --test"}, files={"src/a.js": "", "src/a.test.mjs": ""}).plan["runs"]
    assert [run["targets"] for run in runs] == [[path] for path in sorted([*TESTS, "src/a.test.mjs"])]


def test_a_python_project_with_a_package_json_stays_pythons():
    project = tree({"package.json": manifest("jest"), "setup.py": "", "tests/test_a.py": ""} | TESTS)
    assert recognise(task(), project) == "pytest"
    assert recognise(task(["tests/test_a.py::test_a"], "tests/test_a.py"), project) == "pytest"
    assert recognise(task(["adds"], TEST_FILE), project) == "jest"


@pytest.mark.parametrize(
    ("runner", "published"),
    [
        ("jest", "adds #1"),
        ("jest", "sums > adds #1"),
        ("vitest", "pkg/a.test.js > sums > adds #1"),
        ("vitest", "a.test.js > sums > adds #1"),
        ("mocha", "sums adds 1"),
        ("mocha", "pkg/a.test.js | sums adds #1"),
        ("node", "- adds \\#1"),
    ],
)
def test_published_spellings(runner, published):
    result = TestResult("pkg/a.test.js::sums > adds #1", "passed", title="sums\nadds #1")
    assert published in runner_named(runner).spellings(result)


def test_set_up_files_are_the_runners_but_aliased_source_is_not():
    config = "export default { setupFiles: ['<rootDir>/tools/first'], moduleNameMapper: { a: './src/a.js' } }"
    files = {"jest.config.js": config, "tools/first.js": "", "src/a.js": ""}
    chosen = command({"test": "jest --roots src"}, files=files | {"src/index.js": ""})
    assert chosen.harness == ["tools/first", "tools/first.js"]


def test_configuration_is_a_hook_only_above_the_tests():
    assert hook("packages/a/vite.config.ts", ["packages/a/test/a.js"]) == "runner configuration"
    assert hook("templates/vite.config.ts", ["packages/a/test/a.js"]) is None


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(
        st.sampled_from([*"'\"()|;&*{},$ \n", "npm ", "run ", "test", "jest ", "cd ", "A=", "-", "-- "])
    ).map("".join)
)
def test_any_script_gives_a_command(script):
    assert command({"test": script, "test:unit": "jest"}).runner == "jest"


_VALUES = (
    st.none() | st.text("ab") | st.dictionaries(st.sampled_from(["test", "pretest", "build"]), st.text("ab"))
)
_MANIFESTS = st.dictionaries(st.sampled_from(["name", "main", "jest", "mocha", "scripts"]), _VALUES)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(_MANIFESTS, _MANIFESTS)
def test_a_manifest_keeps_its_own_fields_and_takes_the_tasks_test_settings(own, reference):
    merged = json.loads(
        with_test_settings(*(File(json.dumps(each).encode()) for each in (own, reference))).content
    )
    assert merged.get("main") == own.get("main")
    assert all(merged.get(key) == reference.get(key) for key in ("jest", "mocha"))
    scripts = [
        each["scripts"] if isinstance(each.get("scripts"), dict) else {} for each in (merged, reference)
    ]
    assert scripts[0].get("test") == scripts[1].get("test")
