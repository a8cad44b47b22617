// This browser's Web Push subscription.

import { api, type PushSetup, reads, type WebPushSubscription } from "../api";
import { complain } from "./actions";
import { refresh } from "./queries";

export const canPush = "serviceWorker" in navigator && "PushManager" in window;

async function manager(): Promise<PushManager> {
  return (await navigator.serviceWorker.ready).pushManager;
}

/** iOS asks for the permission only straight from a tap, so nothing is awaited before that. */
export async function startPushes(setup: PushSetup): Promise<void> {
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Error("notifications are not allowed for this site. Allow them, and try again.");
  }
  await subscribe(setup, true);
}

export async function stopPushes(): Promise<void> {
  await api.unsubscribe();
  await (await (await manager()).getSubscription())?.unsubscribe();
}

/** At each start, since a browser can replace or drop a subscription without a word. */
export async function renewPushes(): Promise<void> {
  if (!canPush || Notification.permission !== "granted") return;
  const setup = await reads.pushSetup.read();
  if (!setup.subscription) return;
  await subscribe(setup, setup.subscription.state === "expired");
  await refresh(["devices"]);
}

/** Keeps pushes coming while `change` makes this browser another device. */
export async function keepingPushes(change: () => Promise<void>): Promise<void> {
  const before = canPush ? await reads.pushSetup.read().catch(() => undefined) : undefined;
  await change();
  if (before?.subscription)
    await subscribe(before, false).then(() => refresh(["devices"]), complain);
}

async function subscribe({ web_push_key }: PushSetup, isAfresh: boolean): Promise<void> {
  const pushes = await manager();
  if (isAfresh) await (await pushes.getSubscription())?.unsubscribe();
  // This gives the subscription that there is, if there is one.
  const made = await pushes.subscribe({
    userVisibleOnly: true,
    applicationServerKey: web_push_key,
  });
  await api.subscribe(made.toJSON() as WebPushSubscription);
}
