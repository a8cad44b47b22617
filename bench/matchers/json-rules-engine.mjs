// Runs the same rules on json-rules-engine. Plain code extracts the fields for it,
// which is faster than its own JSONPath.
import { createRequire } from "node:module";
import { installed } from "../folders.mjs";

const { Engine } = createRequire(installed("matchers/"))("json-rules-engine");

const FIELDS = Object.entries({
  "$.action": (event) => [event.action],
  "$.repository.full_name": (event) => [event.repository?.full_name],
  "$.sender.login": (event) => [event.sender?.login],
  "$.issue.labels[*].name": (event) => event.issue?.labels?.map((label) => label.name) ?? [],
  "$.pull_request.base.ref": (event) => [event.pull_request?.base?.ref],
});

function condition([fact, test]) {
  if (test.prefix) return { fact, operator: "prefix", value: test.prefix };
  if (test.not) return { fact, operator: "not", value: test.not };
  return { fact, operator: "among", value: [test].flat() };
}

/** Returns a function from an event's text to the numbers of the matching rules. */
export function jsonRulesEngine(rules) {
  const engine = new Engine();
  engine.addOperator("among", (texts, list) => texts.some((text) => list.includes(text)));
  engine.addOperator("prefix", (texts, start) => texts.some((text) => text.startsWith(start)));
  engine.addOperator("not", (texts, other) => texts.length > 0 && !texts.includes(other));
  for (const [number, { when }] of rules.entries()) {
    const conditions = { all: Object.entries(when).map(condition) };
    engine.addRule({ conditions, event: { type: String(number) } });
  }
  return async (text) => {
    const event = JSON.parse(text);
    const facts = FIELDS.map(([path, pick]) => [path, pick(event).filter(Boolean)]);
    const { events } = await engine.run(Object.fromEntries(facts));
    return events.map(({ type }) => Number(type));
  };
}
