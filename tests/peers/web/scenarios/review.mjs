// PANEL names the runners, with commas between them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { SECOND_ROUND, TOPIC } from "../advice.mjs";
import { button, confirm, desk, dialog, field, follow, press, sees } from "../helpers.mjs";

const PANEL = (process.env.PANEL ?? "claude").split(",");
/** Real agent programs are slow to start, and three start at once. */
const FOR_A_ROUND = { timeout: 300_000 };

export default async function ({ signedIn }) {
  const page = await signedIn();
  await follow(page, "Rules");
  await follow(page, "Reviews");
  await press(page, "New review");
  await field(page, "Topic").fill(TOPIC);
  for (const name of PANEL) await page.getByRole("checkbox", { name, exact: true }).check();
  await confirm(page, "Start review");
  await button(page, "One more round").waitFor(FOR_A_ROUND);

  await follow(page.getByRole("navigation", { name: "Main" }), "Inbox");
  await follow(page, "Where should the orders be stored?");
  await sees(page, "The reviewers disagree on database");
  await page.getByRole("rowheader", { name: "Database In conflict" }).waitFor();
  await page.getByRole("cell", { name: "SQLite 70% Blocking" }).waitFor();
  const [left, right] = await Promise.all(
    ["SQLite", "PostgreSQL"].map((name) => page.getByRole("heading", { name }).boundingBox()),
  );
  assert(left.y === right.y && right.x + right.width <= page.viewportSize().width);

  await press(page, "Revise");
  await field(page, "What must change?").fill("Plan the backups too.");
  await confirm(page, "Revise");
  await press(page, "One more round");
  await field(page, "Note").fill(SECOND_ROUND);
  await confirm(page, "Start the round");
  await page.getByText("Round 2", { exact: true }).waitFor();
  await button(page, "Choose").waitFor(FOR_A_ROUND);
  // The note's script holds these words too.
  await sees(page, /^The importer's locks convince me/);
  assert.equal(await button(page, "One more round").count(), 0);

  await press(page, "Defer");
  await confirm(page, "Defer");
  await press(page, "Snoozed");
  await follow(page, "Where should the orders be stored?");
  await sees(page, "Deferred until");

  await press(page, "Choose");
  await page.getByRole("radio", { name: "SQLite" }).check();
  const cache = dialog(page).getByRole("group", { name: "Cache" });
  await cache.getByRole("radio", { name: "An option of my own" }).check();
  await field(cache, "Your option").fill("In memory");
  await field(page, "Note").fill("We look again in June.");
  await confirm(page, "Choose");
  await sees(page, "Nothing is snoozed");

  const [{ id, state, reviewers, rulings }] = await desk.list("/v1/reviews");
  assert.equal(state, "done");
  assert.deepEqual(new Set(reviewers.map(({ runner }) => runner)), new Set(PANEL));
  assert.deepEqual(
    reviewers.filter(({ state }) => state !== "done"),
    [],
  );
  assert.deepEqual(
    rulings.map(({ verdict }) => verdict),
    ["revise", "another_round", "defer", "choose"],
  );
  assert.deepEqual(rulings[3].choices, { cache: "In memory", database: "SQLite" });

  await page.goto(`/#/reviews/${id}`);
  await sees(page, "database: SQLite (chosen in the ruling)");
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Export")]);
  assert.equal(download.suggestedFilename(), `review-${id}.zip`);
  assert.match(readFileSync(await download.path(), "latin1"), /decision\.md.*We look again/s);
}
