// Locators and actions that many tests share. `scope` is a page or a locator.

import { expect } from "./playwright.mjs";

/** A screen can take this long after one response to send its next request. */
const NETWORK_IDLE_MS = 150;

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const textbox = (scope, name) => scope.getByRole("textbox", { name, exact: true });
export const visibleText = (scope, text) => scope.getByText(text).filter({ visible: true }).first();

/** The topmost dialog. */
export const dialog = (page) => page.getByRole("dialog").last();

export const clickButton = (scope, name) => button(scope, name).click();
export const clickLink = (scope, name) => scope.getByRole("link", { name }).first().click();

/** Clicks a button in the topmost dialog, and waits for the dialog to close. */
export async function submitDialog(page, name) {
  const dialogs = page.getByRole("dialog");
  const openCount = await dialogs.count();
  await clickButton(dialog(page), name);
  await expect.poll(() => dialogs.count()).toBeLessThan(openCount);
}

/**
 * Opens a route and waits until its data has loaded. Playwright's `networkidle` cannot do this,
 * because the stream of changes never ends.
 */
export async function visit(page, path) {
  const pending = new Set();
  let lastActivity;
  const onStart = (request) => {
    if (!request.url().endsWith("/v1/stream")) pending.add(request);
  };
  const onEnd = (request) => {
    if (pending.delete(request)) lastActivity = Date.now();
  };
  page.on("request", onStart).on("requestfinished", onEnd).on("requestfailed", onEnd);
  await page.goto(`/#/${path}`);
  lastActivity = Date.now();
  const isIdle = () => pending.size === 0 && Date.now() - lastActivity >= NETWORK_IDLE_MS;
  await expect.poll(isIdle, { intervals: [25] }).toBe(true);
  await expect(page.getByText("Loading…")).toHaveCount(0);
  page.off("request", onStart).off("requestfinished", onEnd).off("requestfailed", onEnd);
}
