import { daemon, variable } from "./support/daemon.mjs";
import { expect, test } from "./support/fixtures.mjs";
import {
  button,
  clickButton,
  clickLink,
  submitDialog,
  textbox,
  visibleText,
} from "./support/page.mjs";

const answered = async (title) =>
  (await daemon.list("/v1/inbox?state=answered")).find((item) => item.title === title);

test("Inbox items can be answered in every way, and only once", async ({
  newSignedInPage,
  isMobile,
}) => {
  const page = await newSignedInPage();
  const open = async (title) => {
    await clickLink(page.getByRole("navigation", { name: "Main" }), "Inbox");
    await clickLink(page, title);
    await expect(page.getByRole("heading", { name: title, level: 2 })).toBeVisible();
  };

  // Blocked runs appear without a reload, and can be accepted singly or together.
  await daemon.rule("alerts", { name: "Alerts", throttle: { max: 1, per: "1h" } });
  for (const title of ["one", "two", "three", "four", "five"])
    await daemon.emit("alerts", { title });
  await open("Alerts");
  await expect(page).toHaveTitle("(1) Inbox · Nightdesk");
  await page.getByRole("checkbox", { name: "two" }).uncheck();
  await page.getByRole("checkbox", { name: "three" }).check();
  await clickButton(page, "Run 1 selected");
  await expect.poll(daemon.cards).toEqual(["one", "three"]);
  await expect(page.getByRole("heading", { name: "3 runs" })).toBeVisible();
  await clickButton(page, "Select all");
  await daemon.emit("alerts", { title: "unseen" });
  await expect(page.getByRole("checkbox", { name: "unseen" })).toBeVisible();
  await clickButton(page, "Run 3 selected");
  await expect.poll(daemon.cards).toEqual(["one", "three", "two", "four", "five"]);
  await clickButton(page, "Run anyway");
  await expect(visibleText(page, "No decisions waiting")).toBeVisible();
  expect((await daemon.cards()).at(-1)).toBe("unseen");

  const task = { type: "task.create", prompt: `Fix ${variable("title")}` };
  await daemon.rule("bugs", {
    actions: [{ type: "inbox.propose", title: variable("title"), actions: [task] }],
  });
  for (const title of ["Edited", "Dismissed", "Snoozed", "Handled", "Contested"]) {
    await daemon.emit("bugs", { title: `${title} bug` });
  }

  await open("Edited bug");
  await expect(visibleText(page, "Fix Edited bug")).toBeVisible();
  await expect(visibleText(page, "Expires in 7 days")).toBeVisible();
  await clickButton(page, "Edit brief");
  await textbox(page, "Brief").fill("Repair it");
  await textbox(page, "Note").fill("with care");
  await submitDialog(page, "Accept and start");
  const finished = await daemon.item("finished");
  const lines = await daemon.list(`/v1/tasks/${finished.task}/transcript`);
  expect(lines.find((line) => line.kind === "prompt").text).toMatch(/^Repair it\s.*with care/s);

  await open("Dismissed bug");
  await clickButton(page, "Dismiss");
  await submitDialog(page, "Bad timing");
  expect((await answered("Dismissed bug")).remark).toBe("Bad timing");

  await open("Snoozed bug");
  await clickButton(page, "Snooze");
  await expect(visibleText(page, /Snoozed until (Mon|Tue|Wed|Thu|Fri).* 0?8:00/)).toBeVisible();

  await open("Handled bug");
  await clickButton(page, "Done");
  await expect.poll(async () => (await answered("Handled bug"))?.resolution).toEqual("done");

  // Another device answers while this device's request is in flight.
  await open("Contested bug");
  await page.evaluate(() => navigator.serviceWorker.ready);
  await page.route("**/accept", async (route) => {
    await daemon.post(new URL(route.request().url()).pathname.replace("accept", "dismiss"));
    await route.continue();
  });
  await clickButton(page, "Accept");
  await expect(visibleText(page, "another answer came first")).toBeVisible();
  await expect(button(page, "Accept")).toHaveCount(0);
  expect((await daemon.list("/v1/tasks")).length).toBe(1);
  await page.unroute("**/accept");
  await clickButton(page, "Hide message");

  // The project filter survives a reload, and is cleared when the project has no more items.
  await daemon.call("PATCH", "/v1/settings", { projects: { docs: { path: "../user" } } });
  await daemon.rule("ask", { project: "docs", actions: [{ type: "ask", question: "Which day?" }] });
  await daemon.emit("ask", {});
  await daemon.emit("bugs", { title: "Other bug" });
  if (isMobile) await clickLink(page, "Back");
  await clickButton(page, "docs (1)");
  await page.reload();
  await expect(page.getByRole("button", { name: "docs (1)", pressed: true })).toBeVisible();
  await expect(page.getByRole("link", { name: "Other bug" })).toHaveCount(0);
  await open("Which day?");
  await clickButton(page, "Write an answer");
  await textbox(page, "Your answer").fill("Monday");
  await submitDialog(page, "Send answer");
  expect((await answered("Which day?")).remark).toBe("Monday");
  await expect(page.getByRole("link", { name: "Other bug" })).toBeVisible();

  // Informational items are collapsed until the user expands them.
  await daemon.post("/v1/tasks", { project: "app", prompt: "Second task" });
  await expect(button(page, "Updates (2)")).toBeVisible();
  await expect(page.getByRole("link", { name: "Second task" })).toHaveCount(0);
  await clickButton(page, "Updates (2)");
  await page.reload();
  await clickButton(page, "Dismiss all");
  await submitDialog(page, "Dismiss 2 items");
  expect((await daemon.list("/v1/inbox")).map((item) => item.title)).toEqual(["Other bug"]);

  await clickButton(page, "Snoozed");
  await expect(page.getByRole("link", { name: "Snoozed bug" })).toBeVisible();
  await clickButton(page, "Answered");
  await clickLink(page, "Dismissed bug");
  await expect(visibleText(page, "Dismissed: Bad timing")).toBeVisible();
});
