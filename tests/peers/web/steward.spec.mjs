import { PLAN } from "./support/advisers.mjs";
import { daemon, script } from "./support/daemon.mjs";
import { expect, test } from "./support/fixtures.mjs";
import { clickButton, clickLink, submitDialog, textbox, visibleText } from "./support/page.mjs";

const settings = async () => (await daemon.get("/v1/settings")).settings;

test("the Steward can be turned on, plans, and learns from answers", async ({
  newSignedInPage,
}) => {
  const page = await newSignedInPage();
  const tab = (name) => clickLink(page.getByRole("navigation", { name: "Main" }), name);
  const stewardRegion = page.getByRole("region", { name: "Steward" });

  await clickLink(page, "The Steward is off");
  await clickButton(page, "Turn on");
  await expect(visibleText(page, "No plan yet")).toBeVisible();
  await clickLink(page, "Instructions");
  await textbox(page, "Instructions").fill(PLAN);
  await clickButton(page, "Save");
  await expect(visibleText(page, "The next plan will use it")).toBeVisible();

  await tab("Inbox");
  await expect(visibleText(stewardRegion, "Next plan")).toBeVisible();
  await clickButton(stewardRegion, "Plan now");
  await expect(
    visibleText(stewardRegion, /Last plan just now: \d+ s · 4 turns · \$0\.02/),
  ).toBeVisible();
  await clickLink(page, "Release version 2.5");
  await expect(visibleText(page, "Eleven commits have landed")).toBeVisible();
  await expect(visibleText(page, "Publishes")).toBeVisible();
  await expect(visibleText(page, "This needs your approval because")).toBeVisible();
  await clickButton(page, "Dismiss");
  await submitDialog(page, "Bad timing");
  await clickLink(page, "Fix the flaky checkout test");
  await expect(visibleText(page, "Find the race")).toBeVisible();
  await clickButton(page, (await daemon.item("proposal")).proposal.label);

  await clickLink(stewardRegion, "Steward");
  await expect(visibleText(page.getByRole("strong"), "checkout test")).toBeVisible();
  await expect(
    visibleText(page.getByRole("listitem").filter({ hasText: "Fix the flaky" }), "Accepted"),
  ).toBeVisible();
  await page.getByText("Briefing for this plan").click();
  await expect(visibleText(page.locator("details pre"), "SHOP-212")).toBeVisible();
  await clickLink(page, "Briefing");
  await expect(visibleText(page.locator("pre"), "Bad timing")).toBeVisible();

  await clickLink(page, "Memory");
  await textbox(page, "Memory").fill("No releases on Fridays.");
  await clickButton(page, "Save");
  await expect
    .poll(async () => (await daemon.get("/v1/steward/memory")).text)
    .toEqual("No releases on Fridays.");

  // Cancel one plan, and let the next one fail.
  await daemon.call("PUT", "/v1/steward/instructions", { text: script({ sleep: 60 }) });
  await tab("Rules");
  await clickButton(stewardRegion, "Plan now");
  await expect(visibleText(stewardRegion, "Planning")).toBeVisible();
  await clickButton(stewardRegion, "Cancel");
  await expect(visibleText(stewardRegion, "Cancelled")).toBeVisible();
  await daemon.call("PUT", "/v1/steward/instructions", { text: script({ text: "No idea." }) });
  await clickButton(stewardRegion, "Plan now");
  await expect(visibleText(stewardRegion, "The last plan failed")).toBeVisible();
  await stewardRegion.getByRole("switch", { checked: true }).click();
  await expect(visibleText(stewardRegion, "On request")).toBeVisible();

  await clickLink(stewardRegion, "Steward");
  await page.getByRole("listitem").filter({ hasText: "2 proposals" }).getByRole("link").click();
  await expect(page.getByRole("heading", { name: "Plan 1" })).toBeVisible();
  await clickLink(page, "Conversation");
  await expect(visibleText(page, "Plan, read-only")).toBeVisible();
  await clickLink(page, "Open plan 1");

  await page.goto("/#/steward/settings");
  await page.getByLabel("Autonomy").selectOption("2");
  await page.getByLabel("Max proposals per plan").fill("3");
  await clickButton(page, "Save");
  await expect(visibleText(page, "Settings saved")).toBeVisible();
  await page.getByRole("switch", { name: "Ignore app" }).click();
  await expect.poll(async () => (await settings()).projects.app.steward).toEqual(false);
  const { enabled, scheduled, autonomy, max_proposals } = (await settings()).steward;
  expect([enabled, scheduled, autonomy, max_proposals]).toEqual([true, false, 2, 3]);
});
