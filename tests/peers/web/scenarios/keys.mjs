import assert from "node:assert/strict";
import { becomes, button, desk, sees, variable } from "../helpers.mjs";

export default async function ({ signedIn }) {
  const title = variable("title");
  await desk.rule("ideas", {
    name: "Collect ideas",
    actions: [{ type: "inbox.propose", title, actions: [{ type: "board.add", title }] }],
  });
  for (const title of ["Fourth", "Third", "Second", "First"]) await desk.emit("ideas", { title });
  const page = await signedIn();
  const isAt = (name) => page.getByRole("heading", { name, exact: true }).waitFor();
  const key = (name) => page.keyboard.press(name);

  await isAt("First");
  await key("j");
  await isAt("Second");
  await key("a");
  await key("Shift+A");
  await isAt("Third");
  await key("d");
  await page.getByRole("dialog").waitFor();
  await page.keyboard.type("see j and k");
  await key("Enter");
  await isAt("Fourth");
  await becomes(() => page.locator("a.entry").count(), 2);
  await key("k");
  await isAt("First");
  // A double click answers one item, and not the next too.
  const { x, y } = await button(page, "Accept").boundingBox();
  await page.mouse.click(x + 9, y + 9);
  await isAt("Fourth");
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await key("s");
  await sees(page, "No decision is waiting");
  assert.deepEqual(await desk.cards(), ["Second", "First"]);
  const answered = await desk.list("/v1/inbox?state=answered");
  assert.equal(answered.find((item) => item.title === "Third").remark, "see j and k");

  await key("g");
  await key("b");
  await isAt("Board");
  await key("Control+i");
  await isAt("Inbox");
  await key("Control+i");
  await isAt("Board");
  await key("Control+k");
  await page.getByRole("combobox").fill("rule coll");
  await page.getByRole("option", { name: "Collect ideas", selected: true }).waitFor();
  await key("Enter");
  await isAt("Collect ideas");
  await key("?");
  await isAt("Keyboard");
}
