// This browser's Web Push subscription.

import { api, type PushSetup, queries, type WebPushSubscription } from "../api";
import { showError } from "./actions";
import { refresh } from "./queries";

export const canPush = "serviceWorker" in navigator && "PushManager" in window;

async function getPushManager(): Promise<PushManager> {
  return (await navigator.serviceWorker.ready).pushManager;
}

/** iOS shows the permission prompt only directly after a tap, so await nothing before it. */
export async function enablePushes(setup: PushSetup): Promise<void> {
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Error(
      "notifications are blocked for this site. Allow them in your browser and try again.",
    );
  }
  await subscribe(setup, true);
}

export async function disablePushes(): Promise<void> {
  await api.unsubscribe();
  const pushManager = await getPushManager();
  await (await pushManager.getSubscription())?.unsubscribe();
}

/** Called at startup, because a browser can replace or drop a subscription silently. */
export async function renewPushSubscription(): Promise<void> {
  if (!canPush || Notification.permission !== "granted") return;
  const setup = await queries.pushSetup.fetch();
  if (!setup.subscription) return;
  await subscribe(setup, setup.subscription.state === "expired");
  await refresh({ topics: ["devices"] });
}

/** Moves the push subscription to the new device when `switchDevice` pairs this browser again. */
export async function keepPushSubscription(switchDevice: () => Promise<void>): Promise<void> {
  const previousSetup = canPush
    ? await queries.pushSetup.fetch().catch(() => undefined)
    : undefined;
  await switchDevice();
  if (previousSetup?.subscription)
    await subscribe(previousSetup, false).then(() => refresh({ topics: ["devices"] }), showError);
}

async function subscribe({ web_push_key }: PushSetup, replaceExisting: boolean): Promise<void> {
  const pushManager = await getPushManager();
  if (replaceExisting) await (await pushManager.getSubscription())?.unsubscribe();
  // Returns the existing subscription, if there is one.
  const subscription = await pushManager.subscribe({
    userVisibleOnly: true,
    applicationServerKey: web_push_key,
  });
  await api.subscribe(subscription.toJSON() as WebPushSubscription);
}
