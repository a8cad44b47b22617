import assert from "node:assert/strict";
import { becomes, button, confirm, desk, dialog, field, follow, press, sees } from "../helpers.mjs";

const saved = () => desk.get("/v1/rules/alerts");

export default async function ({ signedIn }) {
  await desk.rule("alerts", { name: "Alerts", when: { level: "high" } });
  await desk.emit("alerts", { title: "Disk is full", level: "high" });
  await desk.emit("alerts", { title: "Backup is done", level: "low" });
  const page = await signedIn();
  await follow(page, "Rules");
  await sees(page, "1 of 1 on");
  await page.getByRole("img", { name: "The last 24 hours: 1 ran" }).waitFor();

  const toggle = (checked) => page.getByRole("switch", { name: "Alerts", checked });
  await toggle(true).click();
  await field(page, "Reason").fill("too noisy");
  await confirm(page, "Switch off");
  await sees(page, "Switched off: too noisy");
  assert.equal((await saved()).enabled, false);
  await toggle(false).click();
  await toggle(true).waitFor();
  assert.equal((await saved()).enabled, true);

  await follow(page, "Alerts");
  await follow(page, "Test");
  await press(page, "Dry run");
  const trial = (title) => page.getByRole("article").filter({ hasText: title });
  await sees(trial("Disk is full"), "Would run");
  await sees(trial("low"), "Would be skipped");
  await press(page, "Backtest");
  await press(page, "Start backtest");
  await sees(page, "It would have run for 1 of 2 events");
  await page.getByRole("img", { name: "Events by the day: 1 ran, 1 skipped" }).waitFor();
  assert.deepEqual(await desk.cards(), ["Disk is full"]);
  await follow(page, "Why not?");
  await sees(page.getByRole("listitem"), "low");
  await follow(page, "History");
  await sees(page, "Dry run");

  // The JSON is checked as it is typed, and what was typed outlasts a look at another tab.
  await follow(page, "JSON");
  const editor = field(page, "The rule as JSON");
  const { rule } = await saved();
  await editor.fill("{");
  await sees(page, "line 1");
  await editor.fill(JSON.stringify({ ...rule, trottle: {} }));
  await sees(page, "did you mean");
  assert(await button(page, "Save").isDisabled());
  await editor.fill(
    JSON.stringify({ ...rule, actions: [{ type: "task.create", prompt: "Look" }] }),
  );
  await follow(page, "Overview");
  await follow(page, "JSON");
  await sees(page, "No problems found");
  await press(page, "Save");
  await sees(page, "Saved as version 2");

  await follow(page, "Overview");
  await page.getByRole("switch", { name: "Report to the Inbox" }).click();
  await sees(page, "Version 3");
  await page.getByLabel("Model").fill("haiku");
  await page.keyboard.press("Enter");
  await sees(page, "Version 4");
  const changed = await saved();
  assert.deepEqual(
    [changed.enabled, changed.rule.model, changed.rule.inbox_on_done],
    [true, "haiku", false],
  );

  await follow(page, "Versions");
  await press(page.getByRole("article").filter({ hasText: "Version 1" }), "Restore");
  await confirm(page, "Restore");
  assert.deepEqual((await saved()).rule, rule);

  await follow(page, "Overview");
  await press(page, "Ask an agent");
  await field(page, "What should change?").fill("only at night");
  await confirm(page, "Start task");
  await sees(page.getByRole("log"), "only at night");
  assert.equal(await page.getByRole("link", { name: "Rule nightdesk." }).count(), 0);
  await page.goBack();
  await press(page, "Delete");
  await confirm(page, "Delete");
  await sees(page, "No rules yet");

  await press(page, "Pick starter rules");
  await dialog(page).locator("[name=desk-stretch]").check();
  await confirm(page, "Add and switch on");
  await sees(page, "1 of 1 on");

  await follow(page, "New rule");
  await sees(page, "Next times");
  await press(page, "Save");
  await sees(page, "This rule is off");
  await press(page, "Run now");
  await confirm(page, "Run");
  await becomes(async () => (await desk.item("proposal")).rule, "morning-check");

  // A new rule never takes the place of one with the same id.
  await page.goto("/#/new-rule");
  await press(page, "Save");
  await sees(page.getByRole("alert"), "give this one another id");
}
