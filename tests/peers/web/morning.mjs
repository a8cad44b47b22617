// Something of every kind, for the scenarios that visit every screen.
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { desk, script, variable } from "./helpers.mjs";

const title = variable("title");

export async function liveThroughMorning() {
  const home = process.env.NIGHTDESK_HOME;
  execSync("git clone --quiet app docs", { cwd: `${home}/..` });
  await desk.call("PUT", "/v1/projects/docs", { path: `${home}/../docs` });

  const fix = { type: "task.create", prompt: `Fix this: ${title}` };
  await desk.rule("bugs", {
    name: "A bug becomes a proposal",
    when: { label: "bug" },
    actions: [{ type: "inbox.propose", title, body: variable("text"), actions: [fix] }],
  });
  await desk.rule("alerts", { name: "An alert becomes a card" });
  await desk.rule("alerts", { name: "An alert becomes a card", throttle: { max: 1, per: "1h" } });
  await desk.rule("release", {
    name: "Ask before publishing",
    project: "docs",
    actions: [{ type: "ask", question: "Publish the manual?", options: ["Today", "Next week"] }],
  });
  await desk.rule("tests", {
    name: "Run the tests",
    actions: [{ type: "run", shell: "echo '2 of 31 tests failed'; exit 1", in: "checkout" }],
  });
  await desk.emit("bugs", { label: "bug", title: "Search ignores accents", text: "Try crème." });
  await desk.emit("bugs", { label: "question", title: "Do you ship to Iceland?" });
  for (const title of ["The disk is 81% full", "Checkout is slow", "The mail queue grows"]) {
    await desk.emit("alerts", { title });
  }
  await desk.emit("release", {});
  await desk.emit("tests", { title: "Add the mug" });

  await fetch(`${desk.url}/v1/rules/weekly`, {
    method: "PUT",
    headers: { authorization: `Bearer ${readFileSync(`${home}/agent-token`, "utf8")}` },
    body: JSON.stringify({
      name: "Tidy up on Fridays",
      project: "app",
      trigger: { type: "cron.tick", schedule: "fri 15:00" },
      actions: [{ type: "task.create", prompt: "Resolve this week's TODO comments." }],
    }),
  });

  const write = { tool: "Bash", input: { command: "echo 'Run it.' >> README.md" } };
  const note = script(write, { text: "The README now says how to run it." });
  const card = await desk.post("/v1/board", { title: "Explain the set-up", note, project: "app" });
  await desk.post(`/v1/board/${card.id}/start`);
  await desk.post("/v1/board", { title: "Renew the domain", column: "done" });
  const prompt = script(write, { tool: "Bash", input: { command: "npm publish" } });
  await desk.post("/v1/tasks", { project: "app", title: "Release version 2.4", prompt });

  const items = {};
  for (const kind of "permission question proposal rule blocked failed finished".split(" ")) {
    items[kind] = await desk.item(kind);
  }
  // A briefing quotes the card, and the Steward would play its script.
  await desk.call("PATCH", `/v1/board/${card.id}`, { note: "The README says too little." });
  return {
    inbox: "inbox",
    ...Object.fromEntries(Object.values(items).map(({ kind, id }) => [kind, `inbox/${id}`])),
    board: "board",
    card: `board/${card.id}`,
    rules: "rules",
    overview: "rules/weekly",
    json: "rules/bugs/json",
    history: "rules/alerts/history",
    why: "rules/bugs/why",
    versions: "rules/alerts/versions",
    runs: "runs",
    run: `runs/${items.failed.runs[0]}`,
    tasks: "tasks",
    task: `tasks/${items.permission.task}`,
    settings: "settings",
  };
}

/** Opens a screen afresh, and waits until nothing more is on its way. */
export async function visit(page, path) {
  const pending = new Set();
  const add = (request) => request.url().endsWith("/v1/stream") || pending.add(request);
  const remove = (request) => pending.delete(request);
  page.on("request", add).on("requestfinished", remove).on("requestfailed", remove);
  await page.goto(`/#/${path}`);
  do await page.waitForTimeout(150);
  while (pending.size > 0 || (await page.getByText("Loading…").count()) > 0);
  page.off("request", add).off("requestfinished", remove).off("requestfailed", remove);
}
