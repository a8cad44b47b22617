// Plays one scenario: `node play.mjs SCENARIO SIZE`. tests/e2e/peers/web.rs starts the daemon.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { desk, peer } from "./helpers.mjs";

const SIZES = {
  phone: { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true },
  desktop: { viewport: { width: 1280, height: 800 }, hasTouch: false },
};

const [scenario, size] = process.argv.slice(2);
const browser = await peer("playwright-core").chromium.launch({
  executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
  args: ["--disable-gpu"],
});
const faults = [];
const pages = [];

/** A page in a browser profile of its own, not signed in. */
async function newPage(options = {}) {
  const context = await browser.newContext({
    ...SIZES[size],
    baseURL: desk.url,
    reducedMotion: "reduce",
    locale: "en-GB",
    timezoneId: "UTC",
    ...options,
  });
  context.setDefaultTimeout(Number(process.env.PATIENCE ?? 60_000));
  const page = await context.newPage();
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (line) => {
    if (line.text().includes("Content Security Policy")) faults.push(line.text());
  });
  pages.push(page);
  return page;
}

async function signedIn({ role, ...options } = {}) {
  const page = await newPage(options);
  const { code } = await desk.post("/v1/pairings", { role });
  await page.goto(`/#/pair/${code}`);
  await page.getByRole("navigation", { name: "Main" }).waitFor();
  return page;
}

try {
  const { default: play } = await import(`./scenarios/${scenario}.mjs`);
  await play({ newPage, signedIn, size, isPhone: size === "phone" });
  assert.deepEqual(faults, []);
} catch (error) {
  for (const page of pages) console.error(page.url(), await page.locator("body").ariaSnapshot());
  console.error(...faults, error);
  process.exitCode = 1;
}
await browser.close();
process.exit();
