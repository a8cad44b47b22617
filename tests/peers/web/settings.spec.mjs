import { once } from "node:events";
import http from "node:http";
import { daemon } from "./support/daemon.mjs";
import { expect, test } from "./support/fixtures.mjs";
import {
  clickButton,
  clickLink,
  dialog,
  submitDialog,
  textbox,
  visibleText,
} from "./support/page.mjs";

const settings = async () => (await daemon.get("/v1/settings")).settings;

test("settings can be changed", async ({ newSignedInPage }) => {
  const page = await newSignedInPage();
  await clickLink(page, "Settings");
  await clickButton(page, "Dark");
  await page.reload();
  await expect(page.locator("body")).toHaveCSS("color-scheme", "dark");

  await clickLink(page, "Limits");
  await page.getByLabel("Max tasks per day").fill("7");
  await textbox(page, "Quiet hours").fill("late");
  await clickButton(page, "Save");
  await expect(visibleText(page.getByRole("alert"), "quiet_hours")).toBeVisible();
  await textbox(page, "Quiet hours").fill("22:00-07:00");
  // Saving keeps a change that another client made in the meantime.
  await daemon.call("PATCH", "/v1/settings", { history_days: 30 });
  await clickButton(page, "Save");
  await expect(visibleText(page, "Settings saved")).toBeVisible();
  const { limits, history_days } = await settings();
  expect([limits.tasks_per_day, limits.quiet_hours, history_days]).toEqual([7, "22:00-07:00", 30]);
  await page.getByRole("switch", { name: "Enable rules" }).click();
  await expect(visibleText(page, "All rules are paused")).toBeVisible();

  const ntfy = http.createServer((_, response) =>
    response.end('{"id":"m1","event":"message","topic":"desk"}'),
  );
  await once(ntfy.listen(0, "127.0.0.1"), "listening");
  await clickLink(page, "Connections");
  await clickButton(page, "Connect ntfy");
  await textbox(page, "Server").fill(`http://127.0.0.1:${ntfy.address().port}`);
  await textbox(page, "Topic").fill("desk");
  await clickButton(page, "Test and save");
  await expect(visibleText(dialog(page), "Connected")).toBeVisible();
  await submitDialog(page, "Close");
  await clickButton(page, "Disconnect ntfy");
  await submitDialog(page, "Disconnect");
  expect((await settings()).ntfy ?? null).toBe(null);

  await clickButton(page, "Connect GitHub");
  await page.getByLabel("Token", { exact: true }).fill("made-up");
  await textbox(page, "API URL").fill(`${daemon.url}/no-github`);
  await clickButton(page, "Test and save");
  await expect(visibleText(page.getByRole("alert"), "Action failed")).toBeVisible();
  await submitDialog(page, "Cancel");

  await clickLink(page, "Projects");
  await clickButton(page, "Remove app");
  await submitDialog(page, "Remove");
  await expect(visibleText(page, "No projects yet")).toBeVisible();
  await clickButton(page, "Add a project");
  await textbox(page, "Name").fill("shop");
  await textbox(page, "Folder").fill(`${process.env.NIGHTDESK_HOME}/../app`);
  await submitDialog(page, "Add");
  expect(Object.keys((await settings()).projects)).toEqual(["shop"]);
});
