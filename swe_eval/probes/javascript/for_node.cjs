// A reporter for `node --test`. It runs in the parent of the process that runs the tests.
"use strict";
const fs = require("fs");
const path = require("path");
const { describe, open } = require("./journal.cjs");

const journal = open();
const target = process.argv.length === 2 ? path.resolve(process.argv[1]) : "";
const onlyFile = target && fs.existsSync(target) && fs.statSync(target).isFile() ? target : "";

module.exports = async function* (events) {
  const titles = [];
  let printed = "";
  for await (const { type, data } of events) {
    if (type === "test:start") titles.splice(data.nesting, titles.length, data.name);
    if (type === "test:stderr") printed = (printed + data.message).slice(-4000);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const file = onlyFile || data.file;
    const { error, type: kind } = data.details || {};
    const detail = error ? describe(error.cause || error) : "";
    const own = [...titles.slice(0, data.nesting), data.name];
    if (!data.nesting && file && path.resolve(data.name) === file) {
      // The file stands in for tests that it never reported.
      if (error) journal.problem(file, (/^\w*Error\b.*/m.exec(printed) || [detail])[0]);
    } else if (kind === "suite") {
      if (error && error.failureType !== "subtestsFailed") journal.problem(file, detail, own);
    } else if (data.skip !== undefined && data.skip !== false && !error) {
      journal.test(file, own, "skipped", data.skip === true ? "" : data.skip);
    } else if (data.todo !== undefined && data.todo !== false) {
      journal.test(file, own, error ? "xfailed" : "skipped", detail);
    } else {
      journal.test(file, own, error ? "failed" : "passed", detail);
    }
  }
  journal.end();
};
