import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { becomes, confirm, desk, dialog, field, follow, press, sees } from "../helpers.mjs";

const settings = async () => (await desk.get("/v1/settings")).settings;

export default async function ({ signedIn }) {
  const page = await signedIn();
  await follow(page, "Settings");
  await press(page, "Dark");
  await page.reload();
  await becomes(() => page.evaluate(() => getComputedStyle(document.body).colorScheme), "dark");

  await follow(page, "Limits");
  await page.getByLabel("Tasks in a day").fill("7");
  await field(page, "Quiet hours").fill("late");
  await press(page, "Save");
  await sees(page.getByRole("alert"), "quiet_hours");
  await field(page, "Quiet hours").fill("22:00-07:00");
  // What another client changes meanwhile is kept.
  await desk.call("PATCH", "/v1/settings", { history_days: 30 });
  await press(page, "Save");
  await sees(page, "Saved, and in force");
  const { limits, history_days } = await settings();
  assert.deepEqual(
    [limits.tasks_per_day, limits.quiet_hours, history_days],
    [7, "22:00-07:00", 30],
  );
  await page.getByRole("switch", { name: "Let rules run" }).click();
  await sees(page, "All rules are paused");

  const ntfy = http.createServer((_, response) =>
    response.end('{"id":"m1","event":"message","topic":"desk"}'),
  );
  await once(ntfy.listen(0, "127.0.0.1"), "listening");
  await follow(page, "Connections");
  await press(page, "Connect ntfy");
  await field(page, "Server").fill(`http://127.0.0.1:${ntfy.address().port}`);
  await field(page, "Topic").fill("desk");
  await press(page, "Try and save");
  await sees(dialog(page), "Connected");
  await confirm(page, "Close");
  await press(page, "Disconnect ntfy");
  await confirm(page, "Disconnect");
  assert.equal((await settings()).ntfy ?? null, null);

  await press(page, "Connect GitHub");
  await page.getByLabel("Token", { exact: true }).fill("made-up");
  await field(page, "Address of the API").fill(`${desk.url}/no-github`);
  await press(page, "Try and save");
  await sees(page.getByRole("alert"), "That did not go through");
  await confirm(page, "Cancel");

  await follow(page, "Projects");
  await press(page, "Remove app");
  await confirm(page, "Remove");
  await sees(page, "No projects yet");
  await press(page, "Add a project");
  await field(page, "Name").fill("shop");
  await field(page, "Folder").fill(`${process.env.NIGHTDESK_HOME}/../app`);
  await confirm(page, "Add");
  assert.deepEqual(Object.keys((await settings()).projects), ["shop"]);
}
