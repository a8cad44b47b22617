import assert from "node:assert/strict";
import {
  becomes,
  button,
  confirm,
  desk,
  field,
  follow,
  press,
  sees,
  variable,
} from "../helpers.mjs";

const answered = async (title) =>
  (await desk.list("/v1/inbox?state=answered")).find((item) => item.title === title);

export default async function ({ signedIn, isPhone }) {
  const page = await signedIn();
  const open = async (title) => {
    await follow(page.getByRole("navigation", { name: "Main" }), "Inbox");
    await follow(page, title);
    await page.getByRole("heading", { name: title, level: 2 }).waitFor();
  };

  // Blocked runs arrive live, and are accepted singly or together.
  await desk.rule("alerts", { name: "Alerts", throttle: { max: 1, per: "1h" } });
  for (const title of ["one", "two", "three", "four", "five"]) await desk.emit("alerts", { title });
  await open("Alerts");
  await becomes(() => page.title(), "(1) Inbox · Nightdesk");
  await page.getByRole("checkbox", { name: "two" }).uncheck();
  await page.getByRole("checkbox", { name: "three" }).check();
  await press(page, "Run 1 selected");
  await becomes(desk.cards, ["one", "three"]);
  await page.getByRole("heading", { name: "3 runs" }).waitFor();
  await press(page, "Select all");
  await desk.emit("alerts", { title: "unseen" });
  await page.getByRole("checkbox", { name: "unseen" }).waitFor();
  await press(page, "Run 3 selected");
  await becomes(desk.cards, ["one", "three", "two", "four", "five"]);
  await press(page, "Run it");
  await sees(page, "No decision is waiting");
  assert.equal((await desk.cards()).at(-1), "unseen");

  const task = { type: "task.create", prompt: `Fix ${variable("title")}` };
  await desk.rule("bugs", {
    actions: [{ type: "inbox.propose", title: variable("title"), actions: [task] }],
  });
  for (const title of ["Edited", "Dismissed", "Snoozed", "Handled", "Contested"]) {
    await desk.emit("bugs", { title: `${title} bug` });
  }

  await open("Edited bug");
  await sees(page, "Fix Edited bug");
  await sees(page, "Expires in 7 days");
  await press(page, "Edit brief");
  await field(page, "Brief").fill("Mend it");
  await field(page, "Note").fill("with care");
  await confirm(page, "Accept and start");
  const finished = await desk.item("finished");
  const lines = await desk.list(`/v1/tasks/${finished.task}/transcript`);
  assert.match(lines.find((line) => line.kind === "prompt").text, /^Mend it\s.*with care/s);

  await open("Dismissed bug");
  await press(page, "Dismiss");
  await confirm(page, "Bad timing");
  assert.equal((await answered("Dismissed bug")).remark, "Bad timing");

  await open("Snoozed bug");
  await press(page, "Snooze");
  await sees(page, /Snoozed until (Mon|Tue|Wed|Thu|Fri).* 0?8:00/);

  await open("Handled bug");
  await press(page, "Done");
  await becomes(async () => (await answered("Handled bug"))?.resolution, "done");

  // Another device answers while this one's request is on its way.
  await open("Contested bug");
  await page.evaluate(() => navigator.serviceWorker.ready);
  await page.route("**/accept", async (route) => {
    await desk.post(new URL(route.request().url()).pathname.replace("accept", "dismiss"));
    await route.continue();
  });
  await press(page, "Accept");
  await sees(page, "another answer came first");
  await button(page, "Accept").waitFor({ state: "detached" });
  assert.equal((await desk.list("/v1/tasks")).length, 1);
  await page.unroute("**/accept");
  await press(page, "Hide message");

  // Chips tell projects apart, and the choice outlasts a reload but not the project's last item.
  await desk.call("PATCH", "/v1/settings", { projects: { docs: { path: "../user" } } });
  await desk.rule("ask", { project: "docs", actions: [{ type: "ask", question: "Which day?" }] });
  await desk.emit("ask", {});
  await desk.emit("bugs", { title: "Other bug" });
  if (isPhone) await follow(page, "Back");
  await press(page, "docs (1)");
  await page.reload();
  await page.getByRole("button", { name: "docs (1)", pressed: true }).waitFor();
  assert.equal(await page.getByRole("link", { name: "Other bug" }).count(), 0);
  await open("Which day?");
  await press(page, "Write an answer");
  await field(page, "Your answer").fill("Monday");
  await confirm(page, "Send answer");
  assert.equal((await answered("Which day?")).remark, "Monday");
  await page.getByRole("link", { name: "Other bug" }).waitFor();

  // Information is folded until it is asked for.
  await desk.post("/v1/tasks", { project: "app", prompt: "Second task" });
  await button(page, "Good to know (2)").waitFor();
  assert.equal(await page.getByRole("link", { name: "Second task" }).count(), 0);
  await press(page, "Good to know (2)");
  await page.reload();
  await press(page, "Dismiss all");
  await confirm(page, "Dismiss 2 items");
  assert.deepEqual(
    (await desk.list("/v1/inbox")).map((item) => item.title),
    ["Other bug"],
  );

  await press(page, "Snoozed");
  await page.getByRole("link", { name: "Snoozed bug" }).waitFor();
  await press(page, "Answered");
  await follow(page, "Dismissed bug");
  await sees(page, "Dismissed: Bad timing");
}
