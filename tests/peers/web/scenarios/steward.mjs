import assert from "node:assert/strict";
import { PLAN } from "../advice.mjs";
import { becomes, confirm, desk, field, follow, press, script, sees } from "../helpers.mjs";

const settings = async () => (await desk.get("/v1/settings")).settings;

export default async function ({ signedIn }) {
  const page = await signedIn();
  const tab = (name) => follow(page.getByRole("navigation", { name: "Main" }), name);
  const line = page.getByRole("region", { name: "Steward" });

  await follow(page, "The Steward is off");
  await press(page, "Switch it on");
  await sees(page, "No plan yet");
  await follow(page, "Instructions");
  await field(page, "Instructions").fill(PLAN);
  await press(page, "Save");
  await sees(page, "The next plan reads it");

  await tab("Inbox");
  await sees(line, "Next plan");
  await press(line, "Plan now");
  await sees(line, /Last plan just now: \d+ s · 4 turns · \$0\.02/);
  await follow(page, "Release version 2.5");
  await sees(page, "Eleven commits have landed");
  await sees(page, "Publishes");
  await sees(page, "It waits for you, since it may involve");
  await press(page, "Dismiss");
  await confirm(page, "Bad timing");
  await follow(page, "Mend the flaky checkout test");
  await sees(page, "Find the race");
  await press(page, "Start");

  await follow(line, "Steward");
  await sees(page.getByRole("strong"), "checkout test");
  await sees(page.getByRole("listitem").filter({ hasText: "Mend the flaky" }), "Accepted");
  await page.getByText("The briefing that it read").click();
  await sees(page.locator("details pre"), "SHOP-212");
  await follow(page, "Briefing");
  await sees(page.locator("pre"), "Bad timing");

  await follow(page, "Memory");
  await field(page, "Memory").fill("No releases on Fridays.");
  await press(page, "Save");
  await becomes(async () => (await desk.get("/v1/steward/memory")).text, "No releases on Fridays.");

  // A plan is cancelled, and the next one fails.
  await desk.call("PUT", "/v1/steward/instructions", { text: script({ sleep: 60 }) });
  await tab("Rules");
  await press(line, "Plan now");
  await sees(line, "Planning");
  await press(line, "Cancel");
  await sees(line, "Cancelled");
  await desk.call("PUT", "/v1/steward/instructions", { text: script({ text: "No idea." }) });
  await press(line, "Plan now");
  await sees(line, "The last plan failed");
  await line.getByRole("switch", { checked: true }).click();
  await sees(line, "Only when asked");

  await follow(line, "Steward");
  await page.getByRole("listitem").filter({ hasText: "2 proposals" }).getByRole("link").click();
  await page.getByRole("heading", { name: "Plan 1" }).waitFor();
  await follow(page, "Conversation");
  await sees(page, "Plan, read-only");
  await follow(page, "Open plan 1");

  await page.goto("/#/steward/settings");
  await page.getByLabel("What it may do").selectOption("2");
  await page.getByLabel("Proposals in a plan").fill("3");
  await press(page, "Save");
  await sees(page, "Saved, and in force");
  await page.getByRole("switch", { name: "Ignore app" }).click();
  await becomes(async () => (await settings()).projects.app.steward, false);
  const { enabled, scheduled, autonomy, max_proposals } = (await settings()).steward;
  assert.deepEqual([enabled, scheduled, autonomy, max_proposals], [true, false, 2, 3]);
}
