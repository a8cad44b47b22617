import { daemon } from "./support/daemon.mjs";
import { expect, test } from "./support/fixtures.mjs";
import { clickButton, dialog, submitDialog, textbox, visibleText } from "./support/page.mjs";

test("a device can be paired, revoked and signed out", async ({ newPage }) => {
  const first = await newPage();
  const { local_url } = await daemon.post("/v1/pairings");
  await first.goto(local_url);
  await expect(visibleText(first, "No decisions waiting")).toBeVisible();
  expect(new URL(first.url()).hash).toBe("#/inbox");
  const loadedBytes = await first.evaluate(() =>
    ["navigation", "resource"]
      .flatMap((kind) => performance.getEntriesByType(kind))
      .reduce((bytes, entry) => bytes + entry.encodedBodySize, 0),
  );
  expect(loadedBytes).toBeGreaterThan(10_000);
  expect(loadedBytes).toBeLessThan(100_000);

  const presence = first.waitForResponse("**/v1/presence");
  await first.keyboard.press("Shift");
  expect((await presence).status()).toBe(204);

  // The link works only once. A second device can type a code instead.
  const second = await newPage();
  await second.goto(local_url);
  await expect(second.getByRole("alert")).toBeVisible();
  await first.goto("/#/settings/devices");
  await clickButton(first, "Pair a device");
  await clickButton(first, "Create code");
  const code = await dialog(first)
    .getByText(/^\w{4}-\w{4}$/)
    .textContent();
  await expect(visibleText(first, "A phone needs an HTTPS address")).toBeVisible();
  await submitDialog(first, "Close");
  await textbox(second, "Code").fill(code.toLowerCase());
  await textbox(second, "Device name").fill("Kitchen tablet");
  await clickButton(second, "Sign in");
  await expect(visibleText(second, "No decisions waiting")).toBeVisible();
  await second.reload();
  await expect(visibleText(second, "No decisions waiting")).toBeVisible();

  await clickButton(first, "Revoke Kitchen tablet");
  await submitDialog(first, "Revoke");
  await expect(visibleText(second, "This device was signed out")).toBeVisible();
  expect(await second.evaluate(() => localStorage["nightdesk.last-state"])).toBe(undefined);

  await daemon.call("PATCH", "/v1/settings", { public_url: "https://desk.example" });
  await clickButton(first, "Pair a device");
  await clickButton(first, "Create code");
  await expect(first.getByRole("img", { name: "QR code" })).toBeVisible();
  await submitDialog(first, "Close");

  await first.goto("/#/settings");
  await clickButton(first, "Sign out");
  await submitDialog(first, "Sign out");
  await expect(visibleText(first, "Sign in to Nightdesk")).toBeVisible();
  await expect.poll(() => daemon.list("/v1/devices")).toEqual([]);
});
