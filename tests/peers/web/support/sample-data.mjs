// Sample data for the tests that visit every screen.
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { daemon, script, variable } from "./daemon.mjs";

const title = variable("title");

/** Creates rules, cards, tasks and Inbox items. Returns the routes of their screens, by name. */
export async function createSamples() {
  const home = process.env.NIGHTDESK_HOME;
  execSync("git clone --quiet app docs", { cwd: `${home}/..` });
  await daemon.call("PUT", "/v1/projects/docs", { path: `${home}/../docs` });

  const fix = { type: "task.create", prompt: `Fix this: ${title}` };
  await daemon.rule("bugs", {
    name: "A bug becomes a proposal",
    when: { label: "bug" },
    actions: [{ type: "inbox.propose", title, body: variable("text"), actions: [fix] }],
  });
  await daemon.rule("alerts", { name: "An alert becomes a card" });
  await daemon.rule("alerts", { name: "An alert becomes a card", throttle: { max: 1, per: "1h" } });
  await daemon.rule("release", {
    name: "Ask before publishing",
    project: "docs",
    actions: [{ type: "ask", question: "Publish the manual?", options: ["Today", "Next week"] }],
  });
  await daemon.rule("tests", {
    name: "Run the tests",
    actions: [{ type: "run", shell: "echo '2 of 31 tests failed'; exit 1", in: "checkout" }],
  });
  await daemon.emit("bugs", { label: "bug", title: "Search ignores accents", text: "Try crème." });
  await daemon.emit("bugs", { label: "question", title: "Do you ship to Iceland?" });
  for (const title of ["The disk is 81% full", "Checkout is slow", "The mail queue grows"]) {
    await daemon.emit("alerts", { title });
  }
  await daemon.emit("release", {});
  await daemon.emit("tests", { title: "Add the mug" });

  await fetch(`${daemon.url}/v1/rules/weekly`, {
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
  const card = await daemon.post("/v1/board", {
    title: "Explain the set-up",
    note,
    project: "app",
  });
  await daemon.post(`/v1/board/${card.id}/start`);
  await daemon.post("/v1/board", { title: "Renew the domain", column: "done" });
  const prompt = script(write, { tool: "Bash", input: { command: "npm publish" } });
  await daemon.post("/v1/tasks", { project: "app", title: "Release version 2.4", prompt });

  const items = {};
  for (const kind of "permission question proposal rule blocked failed finished".split(" ")) {
    items[kind] = await daemon.item(kind);
  }
  // Remove the script from the card. The briefing quotes the card, so the Steward would run it.
  await daemon.call("PATCH", `/v1/board/${card.id}`, { note: "The README says too little." });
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
