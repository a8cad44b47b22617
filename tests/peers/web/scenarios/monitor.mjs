import assert from "node:assert/strict";
import { takeAdvice } from "../advice.mjs";
import { liveThroughMorning, visit } from "../morning.mjs";

/** The buttons that change only what this device shows or is sent. */
const HARMLESS =
  /^(Open|Snoozed|Answered|Closed|Advisers|Export|Close|All|Ran|Blocked|Failed|Skipped|System|Light|Dark|Sign out|Pushes on this device|Good to know.*|.* \(\d+\))$/;

export default async function ({ signedIn }) {
  const screens = { ...(await liveThroughMorning()), ...(await takeAdvice()) };
  const page = await signedIn({ role: "monitor" });
  const refused = [];
  page.on("response", (response) => response.status() >= 400 && refused.push(response.url()));
  for (const path of [
    ...Object.values(screens),
    "settings/limits",
    "rules/bugs/test",
    "new-rule",
    "new-playbook",
    "describe",
    "reviews",
    "rules/triage/memory",
    "steward/instructions",
    "steward/settings",
  ]) {
    await visit(page, path);
    const controls = page.locator("main :is(button, input, textarea, select):visible");
    const names = await controls.evaluateAll((all) =>
      all.map((one) => one.ariaLabel ?? one.textContent),
    );
    assert.deepEqual(
      names.filter((name) => !HARMLESS.test(name)),
      [],
      path,
    );
  }
  assert.deepEqual(refused, []);
}
