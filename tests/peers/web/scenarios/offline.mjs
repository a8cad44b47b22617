import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { becomes, desk, follow, press, sees } from "../helpers.mjs";

/** A line to the daemon that can be cut. `sent` is all that the browser has sent over it. */
async function openLine() {
  const sockets = new Set();
  const line = { isCut: false, sent: "" };
  const server = net.createServer((near) => {
    if (line.isCut) return near.destroy();
    const far = net.connect(new URL(desk.url).port, "127.0.0.1");
    near.on("data", (bytes) => {
      line.sent += bytes;
    });
    near.pipe(far).pipe(near);
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  line.url = `http://127.0.0.1:${server.address().port}`;
  line.cut = () => {
    line.isCut = true;
    for (const socket of sockets) socket.destroy();
  };
  return line;
}

export default async function ({ signedIn }) {
  await desk.rule("alerts", { name: "Alerts" });
  await desk.emit("alerts", { title: "Before" });
  const line = await openLine();
  const page = await signedIn({ baseURL: line.url });
  await follow(page, "Board");
  await desk.emit("alerts", { title: "Live" });
  await sees(page, "Live");
  await becomes(() => page.evaluate(() => navigator.serviceWorker.controller?.state), "activated");

  line.cut();
  await sees(page, "Offline. Showing the last state");
  await desk.emit("alerts", { title: "Meanwhile" });
  line.sent = "";
  line.isCut = false;
  await sees(page, "Meanwhile");
  await page.getByText("Offline.").waitFor({ state: "detached" });
  assert.match(line.sent, /last-event-id: \w+-\d+/i);

  // It opens with no daemon too, and has a last state even of a screen that it had not shown.
  await desk.post("/v1/rules/alerts/disable");
  await follow(page, "Rules");
  const toggle = (checked) => page.getByRole("switch", { name: "Alerts", checked });
  await toggle(false).waitFor();
  line.cut();
  await page.reload();
  await sees(page, "Offline. Showing the last state");
  await toggle(false).click();
  await sees(page, "That did not go through");
  await toggle(false).waitFor();
  await follow(page, "Board");
  await sees(page, "Meanwhile");
  await press(page, "Hide message");
  await page.getByRole("button", { name: "Move Live" }).press("Space");
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("Space");
  await sees(page, "That did not go through");
  await sees(page.getByRole("region", { name: "To do" }), "Live");
  await follow(page, "Tasks");
  await sees(page, "No open tasks");

  await desk.post("/v1/tasks", { project: "app", prompt: "Started meanwhile" });
  line.isCut = false;
  await sees(page, "Started meanwhile");
  assert.equal((await desk.get("/v1/rules/alerts")).enabled, false);
  assert.deepEqual(await desk.cards("doing"), []);

  // Hidden tabs let go of their streams, or six of them would leave no connection for a seventh.
  await page
    .context()
    .addInitScript(() => Object.defineProperty(document, "hidden", { value: true }));
  for (const tab of [1, 2, 3, 4, 5, 6]) {
    await desk.post("/v1/board", { title: `Tab ${tab}` });
    const hidden = await page.context().newPage();
    await hidden.goto("/#/board");
    await sees(hidden, `Tab ${tab}`);
  }
}
