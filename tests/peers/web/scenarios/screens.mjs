// With SCREENSHOTS set to a folder, it also leaves a picture of each screen there.
import assert from "node:assert/strict";
import { takeAdvice } from "../advice.mjs";
import { confirm, peer, press, sees } from "../helpers.mjs";
import { liveThroughMorning, visit } from "../morning.mjs";

export default async function ({ newPage, signedIn, size }) {
  const findings = [];
  const inspect = async (page, name) => {
    if (!(await page.evaluate("window.axe?.version"))) await page.evaluate(peer("axe-core").source);
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      const place = `${size}-${colorScheme}-${name}`;
      // Only colours differ between the themes.
      const rules = colorScheme === "dark" ? { runOnly: ["color-contrast"] } : {};
      const { violations } = await page.evaluate(
        (rules) => window.axe.run({ ...rules, preload: false, resultTypes: ["violations"] }),
        rules,
      );
      for (const { id, impact, nodes } of violations) {
        const isSerious = impact === "serious" || impact === "critical";
        if (isSerious)
          findings.push(`${place}: ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
      }
      const folder = process.env.SCREENSHOTS;
      if (folder) await page.screenshot({ path: `${folder}/${place}.png` });
    }
    const tooWide = await page.evaluate(() =>
      [...document.querySelectorAll("html, .pane, .pane-body, dialog")].some(
        (box) => box.scrollWidth > box.clientWidth,
      ),
    );
    if (tooWide) findings.push(`${name} scrolls sideways`);
  };

  const stranger = await newPage();
  await stranger.goto("/");
  await sees(stranger, "Sign in to Nightdesk");
  await inspect(stranger, "sign-in");

  const page = await signedIn();
  for (const name of ["inbox", "board", "rules", "tasks"]) {
    await visit(page, name);
    await inspect(page, `empty-${name}`);
  }
  const screens = { ...(await liveThroughMorning()), ...(await takeAdvice()) };
  for (const name of ["limits", "connections", "projects", "runners", "devices"]) {
    screens[name] = `settings/${name}`;
  }
  await visit(page, "inbox");
  await page.getByRole("button", { name: "Good to know" }).click();
  for (const [name, path] of Object.entries({
    ...screens,
    spend: "spend",
    "new-rule": "new-rule",
    "steward-settings": "steward/settings",
  })) {
    await visit(page, path);
    await inspect(page, name);
  }

  await visit(page, "settings/health");
  await press(page, "Check now");
  await sees(page, "runner claude");
  await inspect(page, "health");
  await visit(page, "rules/bugs/test");
  await press(page, "Backtest");
  await press(page, "Start backtest");
  await sees(page, "It would have run");
  await inspect(page, "backtest");

  for (const [name, path, opener] of [
    ["dismiss", screens.proposal, "Dismiss"],
    ["brief", screens.proposal, "Edit brief"],
    ["choose", screens.review, "Choose"],
    ["starters", "rules", "Starters"],
    ["new-card", "board", "New card"],
    ["connect", "settings/connections", "Connect Slack"],
  ]) {
    await visit(page, path);
    await press(page, opener);
    await visit(page, path);
    await inspect(page, name);
    await confirm(page, "Close");
  }
  await page.keyboard.press("Control+k");
  await page.getByRole("listbox").waitFor();
  await inspect(page, "palette");
  assert.deepEqual(findings, []);
}
