import assert from "node:assert/strict";
import { ask, becomes, desk, follow, press, sees, variable } from "../helpers.mjs";

/** Chromium would ask Google for a subscription. This hands out those given instead, in order. */
function subscribeWithoutGoogle(subscriptions) {
  const current = () => ({
    toJSON: () => subscriptions[localStorage.dropped ?? 0],
    async unsubscribe() {
      localStorage.dropped = Number(localStorage.dropped ?? 0) + 1;
      localStorage.removeItem("serverKey");
    },
  });
  PushManager.prototype.getSubscription = async () => (localStorage.serverKey ? current() : null);
  PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
    localStorage.serverKey = applicationServerKey;
    return current();
  };
}

export default async function ({ signedIn }) {
  const page = await signedIn({ permissions: ["notifications"] });
  const subscriptions = [await ask("subscription first"), await ask("subscription second")];
  await page.addInitScript(subscribeWithoutGoogle, subscriptions);
  await page.reload();
  await follow(page, "Settings");
  const toggle = (checked) => page.getByRole("switch", { name: "Pushes on this device", checked });
  await toggle(false).click();
  await toggle(true).waitFor();

  const devtools = await page.context().newCDPSession(page);
  const registered = new Promise((resolve) => {
    devtools.on("ServiceWorker.workerRegistrationUpdated", ({ registrations: [first] }) => {
      if (first) resolve(first.registrationId);
    });
  });
  await devtools.send("ServiceWorker.enable");
  const registrationId = await registered;
  const deliver = (data) =>
    devtools.send("ServiceWorker.deliverPushMessage", { origin: desk.url, registrationId, data });
  const [worker] = page.context().serviceWorkers();

  // Chromium forgets a notification if it is asked for the list while that one is being shown.
  await worker.evaluate(() => {
    const show = registration.showNotification.bind(registration);
    self.finished = 0;
    registration.showNotification = (...given) => show(...given).then(() => self.finished++);
  });
  const shown = async (count) => {
    await becomes(() => worker.evaluate(() => self.finished), count);
    return worker.evaluate(async () =>
      (await registration.getNotifications()).map(({ title, body, actions }) => ({
        title,
        body,
        buttons: actions.map((action) => action.title),
      })),
    );
  };
  const tap = (title, action) =>
    worker.evaluate(
      async ([title, action]) => {
        const notification = (await registration.getNotifications()).find(
          (one) => one.title === title,
        );
        const event = new NotificationEvent("notificationclick", { notification, action });
        // Only an event of the browser's own may be prolonged.
        event.waitUntil = () => {};
        dispatchEvent(event);
      },
      [title, action],
    );

  await desk.rule("alerts", { name: "Alerts", throttle: { max: 1, per: "1h" } });
  for (const title of ["one", "two"]) await desk.emit("alerts", { title });
  const [throttled, item] = [await ask("push first 0"), await desk.item("blocked")];
  await deliver(JSON.stringify(throttled));
  const buttons = throttled.notification.data.actions.map((action) => action.title);
  assert.equal(buttons.length, 2);
  assert.deepEqual(await shown(1), [
    { title: item.title, body: throttled.notification.body, buttons },
  ]);
  await tap(item.title, "");
  await page.waitForURL(`**/#/inbox/${item.id}`);
  await sees(page, "at most 1 run");

  await deliver(JSON.stringify(throttled));
  await shown(2);
  await tap(item.title, "0");
  await becomes(desk.cards, ["one", "two"]);
  await deliver(JSON.stringify(throttled));
  await shown(3);
  await tap(item.title, "0");
  assert.deepEqual(
    (await shown(4)).map(({ title }) => title),
    ["Your answer did not go through"],
  );
  await tap("Your answer did not go through", "");

  // iOS revokes the subscription of an app that keeps quiet about pushes while it has the focus.
  assert(await page.evaluate(() => document.hasFocus() && !document.hidden));
  await desk.rule("news", { actions: [{ type: "push", title: variable("title") }] });
  const titles = ["A", "B", "C", "D"];
  for (const [at, title] of titles.entries()) {
    await desk.emit("news", { title });
    await deliver(JSON.stringify(await ask(`push first ${at + 1}`)));
  }
  await deliver("from a later release");
  assert.deepEqual((await shown(9)).map(({ title }) => title).sort(), [
    ...titles,
    "Nightdesk has news",
  ]);
  // The worker does not control a page that was reloaded in this way, or while it was installed.
  await Promise.all([
    page.waitForEvent("load"),
    devtools.send("Page.reload", { ignoreCache: true }),
  ]);
  assert.equal(await page.evaluate(() => navigator.serviceWorker.controller), null);
  await tap("A", "");
  await page.waitForURL("**/#/runs/*");
  await sees(page, "Steps");

  // A subscription that its service has dropped is replaced at the next start.
  await ask("drop first");
  await desk.emit("news", { title: "Lost" });
  await sees(page, "Pushes to this device have stopped");
  await follow(page, "Settings");
  await page.reload();
  await toggle(true).waitFor();

  // A new link makes it another device, which gets the pushes in its place.
  const [before] = await desk.list("/v1/devices");
  await page.goto(`/#/pair/${(await desk.post("/v1/pairings")).code}`);
  await becomes(
    async () =>
      (await desk.list("/v1/devices")).map(({ id, push }) => [id > before.id, push?.state]),
    [[true, "active"]],
  );
  await follow(page, "Settings");
  await press(page, "Send a test");
  await sees(page, "The push service took it");
  assert((await ask("push second 0")).notification.title);
  await toggle(true).click();
  await toggle(false).waitFor();
  assert.equal(await page.evaluate(() => localStorage.serverKey), undefined);
}
