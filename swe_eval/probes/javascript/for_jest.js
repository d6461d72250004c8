// A reporter for jest. Older versions load only files that end in .js.
"use strict";
const { describe, open } = require("./journal.cjs");

const journal = open();
const STATUSES = { passed: "passed", failed: "failed" };

module.exports = class {
  onTestResult(_, { testFilePath, testResults, testExecError, failureMessage }) {
    for (const { ancestorTitles, title, status, failureMessages } of testResults) {
      const detail = (failureMessages[0] || "").split(/\n\s+at /)[0];
      journal.test(testFilePath, [...ancestorTitles, title], STATUSES[status] || "skipped", detail);
    }
    if (testExecError) journal.problem(testFilePath, testExecError.message ? describe(testExecError) : failureMessage);
  }

  onRunComplete() {
    journal.end();
  }
};
