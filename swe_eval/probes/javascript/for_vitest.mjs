// A reporter for vitest.
import { createRequire } from "module";

const { describe, open } = createRequire(import.meta.url)("./journal.cjs");
const journal = open();

const errorOf = ({ result }) => result && (result.errors ? result.errors[0] : result.error);

function report(file, task, titles, inherited) {
  const error = errorOf(task) || inherited;
  if (task.type === "suite") {
    if (errorOf(task)) journal.problem(file.filepath, describe(error), titles);
    for (const child of task.tasks) report(file, child, [...titles, child.name], error);
    return;
  }
  const state = task.result && task.result.state;
  const status = state === "pass" ? "passed" : state === "fail" ? "failed" : error ? "error" : "skipped";
  journal.test(file.filepath, titles, status, status === "passed" || !error ? "" : describe(error));
}

export default class {
  // Until version 3.
  onFinished(files = [], errors = []) {
    if (this.ended) return;
    this.ended = true;
    for (const file of files) report(file, file, []);
    for (const error of errors) journal.problem("", describe(error));
    journal.end();
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }
}
