// The time to find the matching rules for the text of each of GitHub's example payloads.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { installed } from "../folders.mjs";
import { jsonRulesEngine } from "../matchers/json-rules-engine.mjs";
import { count, figure, median } from "../table.mjs";

const PAYLOADS = "matchers/node_modules/@octokit/webhooks-examples/api.github.com/index.json";
const MATCHES = 345;

const sorted = (numbers) => numbers.toSorted((left, right) => left - right);

/** A full pass at 10,000 rules takes minutes, so this samples the payloads for 5 seconds. */
async function timeJsonRulesEngine(rules, texts, expected) {
  const match = jsonRulesEngine(rules);
  let done = 0;
  let millis = 0;
  while (millis < 5000) {
    const index = (done++ * 101) % texts.length;
    const began = performance.now();
    const found = await match(texts[index]);
    millis += performance.now() - began;
    assert.deepEqual(
      sorted(found),
      expected[index],
      `json-rules-engine differs on payload ${index}`,
    );
  }
  return (millis * 1000) / done;
}

export async function measure() {
  const program = `${import.meta.dirname}/../../target/release/matchers`;
  const output = execFileSync(program, [installed(PAYLOADS)], { maxBuffer: 1e8 });
  const { payloads, sizes } = JSON.parse(output);
  const texts = payloads.map((payload) => JSON.stringify(payload));

  const rows = [];
  for (const { rules, matching, intake, quamina } of sizes) {
    const expected = quamina.matches.map(sorted);
    assert.equal(expected.flat().length, MATCHES);
    for (const { matches } of [matching, intake]) assert.deepEqual(matches, expected);
    const matchingMicros = median(matching.micros);
    const intakeMicros = median(intake.micros);
    const quaminaMicros = median(quamina.micros);
    const jsonRulesEngineMicros = await timeJsonRulesEngine(rules, texts, expected);
    const against = (micros) => ({
      ours: `${figure(micros)} µs`,
      peers: `quamina ${figure(quaminaMicros)} µs`,
      target: "faster than quamina",
      met: micros < quaminaMicros,
    });
    const alone = { work: `Matching, ${count(rules.length)} rules`, ...against(matchingMicros) };
    alone.peers += `; json-rules-engine ${figure(jsonRulesEngineMicros)} µs`;
    rows.push(alone, { work: "The same, with validating the request", ...against(intakeMicros) });
  }
  const growth = median(sizes.at(-1).matching.micros) / median(sizes[0].matching.micros);
  rows.push({
    work: "Matching, 10,000 rules against 10",
    ours: `${figure(growth)} times`,
    target: "at most 1.5",
    met: growth <= 1.5,
  });
  return rows;
}
