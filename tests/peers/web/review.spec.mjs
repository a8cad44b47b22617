// `PANEL` is a comma-separated list of runners.

import { readFileSync } from "node:fs";
import { SECOND_ROUND, TOPIC } from "./support/advisers.mjs";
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

const PANEL = (process.env.PANEL ?? "claude").split(",");
/** A round starts three real agent programs at once, and they start slowly. */
const ROUND_TIMEOUT = { timeout: 300_000 };

test("a review in which reviewers disagree can be decided", async ({ newSignedInPage }) => {
  test.setTimeout(900_000);
  const page = await newSignedInPage();
  await clickLink(page, "Rules");
  await clickLink(page, "Reviews");
  await clickButton(page, "New review");
  await textbox(page, "Topic").fill(TOPIC);
  for (const name of PANEL) await page.getByRole("checkbox", { name, exact: true }).check();
  await submitDialog(page, "Start review");
  await expect(button(page, "One more round")).toBeVisible(ROUND_TIMEOUT);

  await clickLink(page.getByRole("navigation", { name: "Main" }), "Inbox");
  await clickLink(page, "Where should the orders be stored?");
  await expect(visibleText(page, "Why your decision is needed")).toBeVisible();
  await expect(page.getByRole("rowheader", { name: "Database In conflict" })).toBeVisible();
  await expect(page.getByRole("cell", { name: "SQLite 70% Blocking" })).toBeVisible();
  const [left, right] = await Promise.all(
    ["SQLite", "PostgreSQL"].map((name) => page.getByRole("heading", { name }).boundingBox()),
  );
  expect(left.y).toBe(right.y);
  expect(right.x + right.width).toBeLessThanOrEqual(page.viewportSize().width);

  await clickButton(page, "Revise");
  await textbox(page, "What must change?").fill("Plan the backups too.");
  await submitDialog(page, "Revise");
  await clickButton(page, "One more round");
  await textbox(page, "Note").fill(SECOND_ROUND);
  await submitDialog(page, "Start the round");
  await expect(page.getByText("Round 2", { exact: true })).toBeVisible();
  await expect(button(page, "Choose")).toBeVisible(ROUND_TIMEOUT);
  // Anchored, because the script in the note contains the same words.
  await expect(visibleText(page, /^The importer's locks convince me/)).toBeVisible();
  await expect(button(page, "One more round")).toHaveCount(0);

  await clickButton(page, "Defer");
  await submitDialog(page, "Defer");
  await clickButton(page, "Snoozed");
  await clickLink(page, "Where should the orders be stored?");
  await expect(visibleText(page, "Deferred until")).toBeVisible();

  await clickButton(page, "Choose");
  await page.getByRole("radio", { name: "SQLite" }).check();
  const cache = dialog(page).getByRole("group", { name: "Cache" });
  await cache.getByRole("radio", { name: "Other", exact: true }).check();
  await textbox(cache, "Your option").fill("In memory");
  await textbox(page, "Note").fill("We look again in June.");
  await submitDialog(page, "Choose");
  await expect(visibleText(page, "No snoozed items")).toBeVisible();

  const [{ id, state, reviewers, rulings }] = await daemon.list("/v1/reviews");
  expect(state).toBe("done");
  expect(new Set(reviewers.map(({ runner }) => runner))).toEqual(new Set(PANEL));
  expect(reviewers.filter(({ state }) => state !== "done")).toEqual([]);
  expect(rulings.map(({ verdict }) => verdict)).toEqual([
    "revise",
    "another_round",
    "defer",
    "choose",
  ]);
  expect(rulings[3].choices).toEqual({ cache: "In memory", database: "SQLite" });

  await page.goto(`/#/reviews/${id}`);
  await expect(
    visibleText(
      page.getByRole("listitem").filter({ hasText: "Chose options" }),
      "Database: SQLite",
    ),
  ).toBeVisible();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    clickButton(page, "Export"),
  ]);
  expect(download.suggestedFilename()).toBe(`review-${id}.zip`);
  expect(readFileSync(await download.path(), "latin1")).toMatch(/decision\.md.*We look again/s);
});
