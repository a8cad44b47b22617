import assert from "node:assert/strict";
import { becomes, confirm, desk, dialog, field, press, sees } from "../helpers.mjs";

export default async function ({ newPage }) {
  const first = await newPage();
  const { local_url } = await desk.post("/v1/pairings");
  await first.goto(local_url);
  await sees(first, "No decision is waiting");
  assert.equal(new URL(first.url()).hash, "#/inbox");
  const loaded = await first.evaluate(() =>
    ["navigation", "resource"]
      .flatMap((kind) => performance.getEntriesByType(kind))
      .reduce((bytes, entry) => bytes + entry.encodedBodySize, 0),
  );
  assert(loaded > 10_000 && loaded < 100_000, `the first load took ${loaded} bytes`);

  const presence = first.waitForResponse("**/v1/presence");
  await first.keyboard.press("Shift");
  assert.equal((await presence).status(), 204);

  // The link is used up, and a code can be typed instead.
  const second = await newPage();
  await second.goto(local_url);
  await second.getByRole("alert").waitFor();
  await first.goto("/#/settings/devices");
  await press(first, "Pair a device");
  await press(first, "Make a code");
  const code = await dialog(first)
    .getByText(/^\w{4}-\w{4}$/)
    .textContent();
  await sees(first, "A phone needs an HTTPS address");
  await confirm(first, "Close");
  await field(second, "Code").fill(code.toLowerCase());
  await field(second, "Name of this device").fill("Kitchen tablet");
  await press(second, "Sign in");
  await sees(second, "No decision is waiting");
  await second.reload();
  await sees(second, "No decision is waiting");

  await press(first, "Revoke Kitchen tablet");
  await confirm(first, "Revoke");
  await sees(second, "This device was signed out");
  assert.equal(await second.evaluate(() => localStorage["nightdesk.last-state"]), undefined);

  await desk.call("PATCH", "/v1/settings", { public_url: "https://desk.example" });
  await press(first, "Pair a device");
  await press(first, "Make a code");
  await first.getByRole("img", { name: "QR code" }).waitFor();
  await confirm(first, "Close");

  await first.goto("/#/settings");
  await press(first, "Sign out");
  await confirm(first, "Sign out");
  await sees(first, "Sign in to Nightdesk");
  await becomes(() => desk.list("/v1/devices"), []);
}
