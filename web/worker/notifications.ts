// Shows pushes, and answers their taps and buttons.

import type { PushData, Refusal, WebPushPayload } from "../generated/schema";

/** What a notification carries until it is tapped. */
interface Carried extends PushData {
  navigate: string;
}

/** What Chromium has beyond the standard types. */
interface Options extends NotificationOptions {
  actions?: { action: string; title: string }[];
  renotify?: boolean;
}

const INBOX = "/#/inbox";

export function showPushes(worker: ServiceWorkerGlobalScope): void {
  // Every push shows, even while the app has the focus: iOS revokes a subscription otherwise.
  worker.addEventListener("push", (event) => event.waitUntil(show(worker, event.data)));
  worker.addEventListener("notificationclick", (event) => {
    const { notification, action } = event;
    const { navigate, actions }: Carried = notification.data;
    const token = action ? actions[Number(action)]?.token : undefined;
    notification.close();
    event.waitUntil(token ? answer(worker, token, notification) : open(worker, navigate));
  });
}

async function show(
  worker: ServiceWorkerGlobalScope,
  message: PushMessageData | null,
): Promise<void> {
  try {
    const { app_badge, notification }: WebPushPayload = JSON.parse(message?.text() ?? "");
    const { title, body, tag, navigate, data } = notification;
    const room = (Notification as { maxActions?: number }).maxActions ?? 0;
    // Some of a question's answers would pass for all of them.
    const buttons = data.actions.length <= room ? data.actions : [];
    await notify(
      worker,
      title,
      { ...data, navigate },
      {
        body,
        tag,
        renotify: true,
        actions: buttons.map(({ title }, at) => ({ action: String(at), title })),
      },
    );
    worker.navigator.setAppBadge?.(app_badge).catch(() => {});
  } catch {
    await notify(worker, "Nightdesk has news", { navigate: INBOX, actions: [] }, {});
  }
}

function notify(
  worker: ServiceWorkerGlobalScope,
  title: string,
  data: Carried,
  options: Options,
): Promise<void> {
  return worker.registration.showNotification(title, { ...options, data, icon: "/icon-192.png" });
}

async function answer(
  worker: ServiceWorkerGlobalScope,
  token: string,
  pressed: Notification,
): Promise<void> {
  let why = "Nightdesk did not answer";
  try {
    const response = await fetch("/v1/answers", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ token }),
      signal: AbortSignal.timeout(20_000),
    });
    if (response.ok) return;
    why = ((await response.json()) as Refusal).detail;
  } catch {
    // Then it is as `why` says.
  }
  const body = `${pressed.title}\n${why}`;
  const data = { ...pressed.data, actions: [] };
  await notify(worker, "Your answer did not go through", data, { body, tag: pressed.tag });
}

async function open(worker: ServiceWorkerGlobalScope, navigate: string): Promise<void> {
  const { href, pathname, hash } = new URL(navigate, location.origin);
  // This device may know the daemon by another name than the push does, and is signed in only there.
  const isOwn = pathname === "/" && /^#\/(inbox|runs|tasks|settings)\b/.test(hash);

  const windows = await worker.clients.matchAll({ type: "window", includeUncontrolled: true });
  const [shown] = isOwn ? windows : [];
  // Navigating it from here could reload it, and lose what is being typed.
  shown?.postMessage(hash);
  await (shown ? shown.focus() : worker.clients.openWindow(isOwn ? `/${hash}` : href));
}
