import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { proposal, REPORT } from "../advice.mjs";
import {
  becomes,
  confirm,
  desk,
  dialog,
  field,
  follow,
  press,
  script,
  sees,
  tool,
} from "../helpers.mjs";

const saved = async (id) => (await desk.get(`/v1/rules/${id}`)).rule;
const git = (words) => execSync(`git ${words}`, { cwd: `${process.env.NIGHTDESK_HOME}/../app` });
const tick = (page, name) => page.getByRole("checkbox", { name }).check();

export default async function ({ signedIn }) {
  const page = await signedIn();
  await editTemplate(page);
  await runAndAnswer(page);
  await runOnceAndDescribe(page);
}

async function editTemplate(page) {
  await follow(page, "Rules");
  await follow(page, "Playbooks");
  await follow(page, "Nightly regression run");
  await press(page, "Save");
  await sees(page, "This rule is off");

  // What the form does not show stays as it is, and so does the template.
  const id = "nightly-regression-app";
  const before = { ...(await saved(id)), notify: "always", throttle: { max: 2, per: "1d" } };
  await desk.call("PUT", `/v1/rules/${id}`, before);
  await sees(page, "Version 2");
  await follow(page, "Playbook");
  await field(page, "Extra instructions").fill("Skip the slow tests.");
  await tick(page, "Branches");
  await page.getByText("Limits", { exact: true }).click();
  await page.getByLabel("Dollars for a run").pressSequentially("0.05");
  await press(page, "Save");
  await sees(page, "Saved as version 3");
  const [tests, step] = before.actions;
  const signals = [...step.signals, { type: "branches" }];
  assert.deepEqual(await saved(id), {
    ...before,
    guardrails: { max_cost_usd: 0.05 },
    actions: [tests, { ...step, signals, extra: "Skip the slow tests." }],
  });

  await press(page, "Have it rewritten");
  const instructions = "Report only what is new.";
  await field(page, "What should change?").fill(
    script(tool("submit_instructions", { instructions })),
  );
  await press(page, "Rewrite");
  await confirm(page, "Use these");
  assert.equal(await field(page, "Instructions").inputValue(), instructions);
  assert.equal((await saved(id)).actions[1].template, "nightly-regression");
  await press(page, "Save");
  await sees(page, "Saved as version 4");
  const rewritten = (await saved(id)).actions[1];
  assert.deepEqual([rewritten.template, rewritten.instructions], [undefined, instructions]);
}

async function runAndAnswer(page) {
  git("branch old-search");
  const first = [
    proposal("Ignore accents"),
    proposal("Drop the old branch", { button: "delete_branch", branch: "old-search" }),
    proposal("Read the review", { button: "link", url: `${desk.url}/healthz`, label: "Open it" }),
    proposal("Ask the designer", { button: "none" }),
    REPORT,
  ];
  const better = proposal("Fold case as well", { supersedes: [1], evidence: "case matters too" });
  await page.goto("/#/new-playbook");
  await field(page, "Name").fill("Daily look");
  await page.getByLabel("When").selectOption("manual");
  const cases = [
    ["the person asks for a better one", [better]],
    ["", first],
  ];
  await field(page, "Instructions").fill(script({ cases }));
  await tick(page, "Tickets");
  await press(page, "Save");
  await page.getByRole("switch", { name: "Daily look" }).click();
  await page.getByRole("switch", { name: "Daily look", checked: true }).waitFor();
  await press(page, "Run now");
  const { report } = await desk.item("report");

  await follow(page, "Reports");
  await sees(page, "Unread");
  await follow(page, "Two tickets are worth starting today");
  await page.getByRole("cell", { name: "It waits for a design" }).waitFor();
  await sees(page.getByRole("definition"), "19 days");
  await sees(page, "Signals that it did not get");
  await becomes(async () => (await desk.get(`/v1/reports/${report}`)).unread, false);

  const open = async (title) => {
    await page.goto(`/#/reports/${report}`);
    await follow(page, title);
  };
  await open("Drop the old branch");
  await press(page, "Delete the branch");
  await sees(dialog(page), "git branch -D old-search");
  assert.match(git("branch").toString(), /old-search/);
  await confirm(page, "Delete the branch");
  assert.doesNotMatch(git("branch").toString(), /old-search/);

  await open("Read the review");
  const [opened] = await Promise.all([
    page.context().waitForEvent("page"),
    follow(page, "Open it"),
  ]);
  await opened.waitForURL("**/healthz");
  await opened.close();
  await sees(page, "Accepted.");

  await open("Ask the designer");
  await press(page, "Done by hand");
  await field(page, "What did you do?").fill("asked her at lunch");
  await confirm(page, "Mark as done");

  await open("Ignore accents");
  await sees(page, "85% sure");
  await press(page, "Ask for a better one");
  await field(page, "What should be different?").fill("What about case?");
  await confirm(page, "Ask");
  await follow(page, "Open the newer one");
  await page.getByRole("heading", { name: "Fold case as well" }).waitFor();
  await follow(page, "Back");
  await sees(page, "Cleared by playbooks (1)");
  await sees(page.getByRole("link", { name: "Ignore accents" }), "case matters too");

  // Feedback removes a proposal only with leave.
  const { id } = await desk.item("proposal");
  await page.goto(`/#/reports/${report}`);
  for (const [title, mayRemove] of [
    ["Still there", false],
    ["Gone", true],
  ]) {
    const withdraw = tool("withdraw", { proposal: id, evidence: "it is mended" });
    const corrected = tool("report", { title, blocks: [{ type: "markdown", text: "Checked." }] });
    await press(page, "Correct it");
    await field(page, "What did it get wrong?").fill(script(withdraw, corrected));
    if (mayRemove) await tick(page, "It may remove proposals");
    await confirm(page, "Send feedback");
    await page.getByRole("heading", { name: title }).waitFor();
    assert.equal((await desk.get(`/v1/inbox/${id}`)).resolution, mayRemove ? "withdrawn" : null);
  }

  await page.goto("/#/rules/daily-look/reports");
  await sees(page.getByRole("term"), "Superseded");
  await follow(page, "Memory");
  await press(page, "Add a memory");
  await field(page, "Name").fill("search");
  await field(page, "In one line").fill("Where search lives");
  await field(page, "Text").fill("In search.ts");
  await confirm(page, "Save");
  await press(page, "Edit search");
  await field(page, "Text").fill("In find.ts");
  await confirm(page, "Save");
  assert.equal((await desk.list("/v1/playbooks/daily-look/memories"))[0].text, "In find.ts");
  await press(page, "Delete search");
  await confirm(page, "Delete");
  await sees(page, "No memories yet");
}

async function runOnceAndDescribe(page) {
  await page.goto("/#/playbooks");
  await press(page, "Quick run");
  await field(page, "Instructions").fill(script({ text: "All is **quiet**." }));
  await tick(page, "app");
  await confirm(page, "Run once");
  await sees(page.getByRole("strong"), "quiet");
  await press(page, "Save as a rule");
  await field(page, "Name").fill("Quiet check");
  await confirm(page, "Save");
  await sees(page, "This rule is off");
  assert.deepEqual((await saved("quiet-check")).actions[0].projects, ["app"]);

  const rule = {
    id: "stale",
    autonomy: "merge",
    name: "Stale reviews",
    trigger: { type: "cron.tick", schedule: "fri 15:00" },
    actions: [{ type: "playbook", instructions: "List the reviews that wait." }],
  };
  await page.goto("/#/playbooks");
  await follow(page, "Describe your own");
  await field(page, "What should the rule do?").fill(script(tool("submit_rule", { rule })));
  await press(page, "Write a draft");
  await sees(page, "only you can grant");
  assert.equal((await desk.list("/v1/rules")).length, 3);
  await press(page, "Save");
  await sees(page, "This rule is off");
  assert.equal((await saved("stale")).autonomy, undefined);
}
