import assert from "node:assert/strict";
import { becomes, button, confirm, desk, dialog, field, follow, press, sees } from "../helpers.mjs";

const COLUMNS = ["todo", "doing", "done"];

export default async function ({ signedIn }) {
  for (const title of ["A", "B", "C"]) await desk.post("/v1/board", { title, project: "app" });
  const page = await signedIn({ hasTouch: true });
  await follow(page, "Board");

  const card = (title) => page.getByRole("link", { name: title, exact: true });
  const column = (name) => page.locator(`[data-column=${name}]`);
  const middle = async (locator) => {
    const { x, y, width, height } = await locator.boundingBox();
    return { x: x + width / 2, y: y + height / 2 };
  };
  const above = async (title) => ({
    ...(await middle(card(title))),
    y: (await card(title).boundingBox()).y - 6,
  });
  const isArranged = async (...expected) => {
    await becomes(() => Promise.all(COLUMNS.map(desk.cards)), expected);
    const shown = () => COLUMNS.map((name) => column(name).getByRole("link").allTextContents());
    await becomes(() => Promise.all(shown()), expected);
    assert.equal(await page.getByRole("dialog").count(), 0);
  };
  await isArranged(["A", "B", "C"], [], []);

  const byMouse = async (from, to) => {
    await page.mouse.move(from.x, from.y);
    await page.mouse.down();
    await page.mouse.move(to.x, to.y, { steps: 5 });
  };
  await byMouse(await middle(card("C")), await above("A"));
  await page.mouse.up();
  await isArranged(["C", "A", "B"], [], []);
  await byMouse(await middle(card("A")), await middle(column("doing")));
  await page.mouse.up();
  await isArranged(["C", "B"], ["A"], []);
  await byMouse(await middle(card("B")), await middle(column("done")));
  await page.keyboard.press("Escape");
  await page.mouse.up();
  await isArranged(["C", "B"], ["A"], []);

  const devtools = await page.context().newCDPSession(page);
  const touch = (type, ...touchPoints) =>
    devtools.send("Input.dispatchTouchEvent", { type, touchPoints });
  const byFinger = async (from, to, rest) => {
    await touch("touchStart", from);
    await rest?.();
    for (const share of [0.25, 0.5, 0.75, 1]) {
      await touch("touchMove", {
        x: from.x + (to.x - from.x) * share,
        y: from.y + (to.y - from.y) * share,
      });
    }
    await touch("touchEnd");
  };
  await byFinger(await middle(button(page, "Move B")), await above("A"));
  await isArranged(["C"], ["B", "A"], []);
  const untilLifted = () => page.locator(".ghost").waitFor();
  await byFinger(await middle(card("C")), await middle(column("done")), untilLifted);
  await isArranged([], ["B", "A"], ["C"]);

  const keys = async (...names) => {
    for (const name of names) await page.keyboard.press(name);
  };
  await button(page, "Move A").focus();
  await keys("Space", "ArrowUp");
  await sees(page, "Doing, place 1 of 2");
  await keys("Space");
  await isArranged([], ["A", "B"], ["C"]);
  await keys("Space", "ArrowRight", "ArrowDown", "Space");
  await isArranged([], ["B"], ["C", "A"]);
  // The focus has followed the card.
  await keys("Space", "ArrowLeft", "Escape", "Space", "ArrowLeft", "ArrowLeft", "Space");
  await isArranged(["A"], ["B"], ["C"]);

  await press(page, "Add a card to To do");
  await field(page, "Title").fill("Loose");
  await page.getByLabel("Project").selectOption("No project");
  await confirm(page, "Add card");
  await card("Loose").click();
  await sees(page, "Give this card a project");
  await press(page, "Edit");
  await field(page, "Note").fill("Some detail");
  await page.getByLabel("Project").selectOption("app");
  await confirm(page, "Save");
  await sees(dialog(page), "Some detail");
  await press(page, "Start task");
  await sees(dialog(page), "Ready to look at");
  assert.deepEqual(await desk.cards("doing"), ["B", "Loose"]);
  await follow(page, "Open task");
  await sees(page.getByRole("log"), "Some detail");
  await page.goBack();
  await press(page, "Delete");
  await confirm(page, "Delete");
  await isArranged(["A"], ["B"], ["C"]);

  await page.clock.setFixedTime(Date.now() + 8 * 86_400_000);
  await page.reload();
  await button(page, "Show 1 earlier card").waitFor();
  assert.equal(await card("C").count(), 0);
  await press(page, "Show 1 earlier card");
  await card("C").waitFor();
}
