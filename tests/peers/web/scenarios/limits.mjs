import { becomes, desk, follow, press, script, sees } from "../helpers.mjs";

const settings = async () => (await desk.get("/v1/settings")).settings;

export default async function ({ signedIn }) {
  const page = await signedIn();
  const prompt = script({ tool: "Bash", input: { command: "uname -s \u202e" } }, { text: "Done." });
  await desk.rule("dear", {
    guardrails: { max_cost_usd: 0.01 },
    actions: [
      { type: "task.create", prompt, wait: true },
      { type: "board.add", title: "After" },
    ],
  });
  await desk.emit("dear", {});

  await page.goto(`/#/inbox/${(await desk.item("permission")).id}`);
  await sees(page, "unless you answer");
  await sees(page, "uname -s \\u{202e}");
  await press(page, "Always in this project");
  await becomes(async () => (await settings()).projects.app.allow.length, 1);

  await page.goto(`/#/inbox/${(await desk.item("failed")).id}`);
  await sees(page, "Stopped at a limit");
  await press(page, "Let it go on");
  await becomes(() => desk.cards(), ["After"]);

  await page.goto("/#/rules/dear");
  await sees(page, "This rule is off: run 1 has cost about $0.01");
  await follow(page, "$0.01 in 7 days");
  await sees(page, "By day");

  await page.goto("/#/settings/runners");
  await page.getByRole("switch", { name: "claude" }).click();
  await becomes(async () => (await settings()).runners.claude.paused, true);
}
