import { daemon } from "./support/daemon.mjs";
import { expect, test } from "./support/fixtures.mjs";
import {
  button,
  clickButton,
  clickLink,
  dialog,
  submitDialog,
  textbox,
  visibleText,
} from "./support/page.mjs";

const saved = () => daemon.get("/v1/rules/alerts");

test("a rule can be toggled, tested, edited and deleted", async ({ newSignedInPage }) => {
  await daemon.rule("alerts", { name: "Alerts", when: { level: "high" } });
  await daemon.emit("alerts", { title: "Disk is full", level: "high" });
  await daemon.emit("alerts", { title: "Backup is done", level: "low" });
  const page = await newSignedInPage();
  await clickLink(page, "Rules");
  await expect(visibleText(page, "1 of 1 on")).toBeVisible();
  await expect(page.getByRole("img", { name: "Last 24 hours: 1 ran" })).toBeVisible();

  const toggle = (checked) => page.getByRole("switch", { name: "Alerts", checked });
  await toggle(true).click();
  await textbox(page, "Reason").fill("too noisy");
  await submitDialog(page, "Turn off");
  await expect(visibleText(page, "Turned off: too noisy")).toBeVisible();
  expect((await saved()).enabled).toBe(false);
  await toggle(false).click();
  await expect(toggle(true)).toBeVisible();
  expect((await saved()).enabled).toBe(true);

  await clickLink(page, "Alerts");
  await clickLink(page, "Test");
  await clickButton(page, "Dry run");
  const trial = (title) => page.getByRole("article").filter({ hasText: title });
  await expect(visibleText(trial("Disk is full"), "Would run")).toBeVisible();
  await expect(visibleText(trial("low"), "Would be skipped")).toBeVisible();
  await clickButton(page, "Backtest");
  await clickButton(page, "Start backtest");
  await expect(visibleText(page, "The rule would have run for 1 of 2 events")).toBeVisible();
  await expect(page.getByRole("img", { name: "Events per day: 1 ran, 1 skipped" })).toBeVisible();
  expect(await daemon.cards()).toEqual(["Disk is full"]);
  await clickLink(page, "Skipped events");
  await expect(visibleText(page.getByRole("listitem"), "low")).toBeVisible();
  await clickLink(page, "History");
  await expect(page.getByRole("link", { name: "Disk is full" }).first()).toBeVisible();

  // The JSON is checked while typing, and unsaved input survives a visit to another tab.
  await clickLink(page, "JSON");
  const editor = textbox(page, "Rule JSON");
  const { rule } = await saved();
  await editor.fill("{");
  await expect(editor).toHaveAttribute("aria-invalid", "true");
  await editor.fill(JSON.stringify({ ...rule, trottle: {} }));
  await expect(visibleText(page.getByRole("listitem"), "trottle")).toBeVisible();
  await expect(button(page, "Save")).toBeDisabled();
  await editor.fill(
    JSON.stringify({ ...rule, actions: [{ type: "task.create", prompt: "Look" }] }),
  );
  await clickLink(page, "Overview");
  await clickLink(page, "JSON");
  await expect(visibleText(page, "No problems found")).toBeVisible();
  await clickButton(page, "Save");
  await expect(visibleText(page, "Saved as version 2")).toBeVisible();

  await clickLink(page, "Overview");
  await page.getByRole("switch", { name: "Report to the Inbox" }).click();
  await expect(visibleText(page, "Version 3")).toBeVisible();
  await page.getByLabel("Model").fill("haiku");
  await page.keyboard.press("Enter");
  await expect(visibleText(page, "Version 4")).toBeVisible();
  const changed = await saved();
  expect([changed.enabled, changed.rule.model, changed.rule.inbox_on_done]).toEqual([
    true,
    "haiku",
    false,
  ]);

  await clickLink(page, "Versions");
  await clickButton(page.getByRole("article").filter({ hasText: "Version 1" }), "Restore");
  await submitDialog(page, "Restore");
  expect((await saved()).rule).toEqual(rule);

  await clickLink(page, "Overview");
  await clickButton(page, "Edit with an agent");
  await textbox(page, "What should change?").fill("only at night");
  await submitDialog(page, "Start task");
  await expect(visibleText(page.getByRole("log"), "only at night")).toBeVisible();
  await expect(page.getByRole("link", { name: "Rule nightdesk." })).toHaveCount(0);
  await page.goBack();
  await clickButton(page, "Delete");
  await submitDialog(page, "Delete");
  await expect(visibleText(page, "No rules yet")).toBeVisible();

  await clickButton(page, "Pick starter rules");
  await dialog(page).locator("[name=desk-stretch]").check();
  await submitDialog(page, "Add and turn on");
  await expect(visibleText(page, "1 of 1 on")).toBeVisible();

  await clickLink(page, "New rule");
  await expect(visibleText(page, "Next runs")).toBeVisible();
  await clickButton(page, "Save");
  await expect(visibleText(page, "This rule is off")).toBeVisible();
  await clickButton(page, "Run now");
  await submitDialog(page, "Run");
  await expect.poll(async () => (await daemon.item("proposal")).rule).toEqual("morning-check");

  // A new rule never overwrites an existing rule with the same id.
  await page.goto("/#/new-rule");
  await clickButton(page, "Save");
  await expect(visibleText(page.getByRole("alert"), "Choose another id")).toBeVisible();
});
