// The way from a reporter, inside the runner's process, to the launcher.
"use strict";
const { createHmac } = require("crypto");
const fs = require("fs");
const path = require("path");

// Tests may mock these while a result is being written.
const { writeSync } = fs;
const { stringify } = JSON;

const TICKET = path.join(__dirname, "ticket.json");

function signature(key, number, text) {
  return createHmac("sha256", key).update(`${number} ${text}`).digest("hex");
}

// Only the first to ask gets the key. Workers that load the reporter again get a journal that does nothing.
function open() {
  let write = () => {};
  if (fs.existsSync(TICKET)) {
    const { key, file } = JSON.parse(fs.readFileSync(TICKET, "utf8"));
    const descriptor = fs.openSync(file, "a");
    [TICKET, file].forEach((each) => fs.unlinkSync(each));
    let number = 0;
    write = (kind, where, status, detail, titles) => {
      // Texts alone are encoded, so that no `toJSON` of a prototype has a say.
      let line = `["${kind}",${stringify(`${where || ""}`)},"${status}",${stringify(`${detail}`.slice(0, 2000))}`;
      for (let at = 0; at < titles.length; at++) line += `,${stringify(`${titles[at]}`)}`;
      writeSync(descriptor, `${signature(key, number++, `${line}]`)}${line}]\n`);
    };
  }
  return {
    test: (file, titles, status, detail) => write("test", file, status, detail || "", titles),
    problem: (file, detail, titles) => write("problem", file, "", detail, titles || []),
    finding: (what) => write("finding", "", "", what, []),
    end: () => write("end", "", "", "", []),
  };
}

function describe(error) {
  try {
    return error && error.message ? `${error.name || "Error"}: ${error.message}` : String(error);
  } catch (_) {
    return "Error";
  }
}

module.exports = { TICKET, describe, open, signature };
