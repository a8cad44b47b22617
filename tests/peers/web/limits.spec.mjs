import { daemon, script } from "./support/daemon.mjs";
import { expect, test } from "./support/fixtures.mjs";
import { clickButton, clickLink, visibleText } from "./support/page.mjs";

const settings = async () => (await daemon.get("/v1/settings")).settings;

test("a run that hits a limit is shown and can be continued", async ({ newSignedInPage }) => {
  const page = await newSignedInPage();
  const prompt = script({ tool: "Bash", input: { command: "uname -s \u202e" } }, { text: "Done." });
  await daemon.rule("costly", {
    guardrails: { max_cost_usd: 0.01 },
    actions: [
      { type: "task.create", prompt, wait: true },
      { type: "board.add", title: "After" },
    ],
  });
  await daemon.emit("costly", {});

  await page.goto(`/#/inbox/${(await daemon.item("permission")).id}`);
  await expect(visibleText(page, "unless you answer")).toBeVisible();
  await expect(visibleText(page, "uname -s \\u{202e}")).toBeVisible();
  await clickButton(page, "Always allow in this project");
  await expect.poll(async () => (await settings()).projects.app.allow?.length).toEqual(1);

  await page.goto(`/#/inbox/${(await daemon.item("failed")).id}`);
  await expect(visibleText(page, "Stopped at a limit")).toBeVisible();
  await clickButton(page, "Continue");
  await expect.poll(() => daemon.cards()).toEqual(["After"]);

  await page.goto("/#/rules/costly");
  const { off_reason } = await daemon.get("/v1/rules/costly");
  await expect(visibleText(page, `This rule is off: ${off_reason}`)).toBeVisible();
  await clickLink(page, "$0.01 in 7 days");
  await expect(visibleText(page, "By day")).toBeVisible();

  await page.goto("/#/settings/runners");
  await page.getByRole("switch", { name: "claude" }).click();
  await expect.poll(async () => (await settings()).runners?.claude?.paused).toEqual(true);
});
