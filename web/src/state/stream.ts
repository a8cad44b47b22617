// The connection to the daemon's stream of changes.

import { signal } from "@preact/signals";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { api, type Changed } from "../api";
import { refresh } from "./queries";
import { storedSignal } from "./signals";

const CONNECT_TIMEOUT_MS = 10_000;
/** The daemon sends a keep-alive comment after 15 seconds without an event. */
const IDLE_TIMEOUT_MS = 40_000;
const MIN_RETRY_DELAY_MS = 500;
const MAX_RETRY_DELAY_MS = 10_000;
/** Browsers allow six connections per site, so a hidden tab polls and does not stay connected. */
const HIDDEN_POLL_INTERVAL_MS = 30_000;

export const isOffline = signal(false);

/** When the stream last received anything. */
export const lastContact = storedSignal<number | null>("last-heard", null);

/** Closes the current connection, or ends the delay before the next one. */
let interrupt = (): void => {};

export function reconnect(): void {
  interrupt();
}

/** Refetches queries as changes arrive. Returns a function that stops watching. */
export function watchChanges(): () => void {
  const stop = new AbortController();
  const options = { signal: stop.signal };
  addEventListener("online", reconnect, options);
  addEventListener("offline", reconnect, options);
  document.addEventListener("visibilitychange", reconnect, options);
  void stayConnected(stop.signal);
  return () => {
    stop.abort();
    interrupt();
  };
}

async function stayConnected(stop: AbortSignal): Promise<void> {
  let lastEventId: string | undefined;
  let retryDelay = MIN_RETRY_DELAY_MS;
  while (!stop.aborted) {
    let receivedEvent = false;
    await readStream(lastEventId, (eventId, change) => {
      lastEventId = eventId;
      retryDelay = MIN_RETRY_DELAY_MS;
      receivedEvent = true;
      isOffline.value = false;
      void refresh(change);
      if (document.hidden) interrupt();
    });
    if (stop.aborted) return;
    // A dropped connection counts as offline only if the next attempt fails too.
    isOffline.value = !receivedEvent;
    await new Promise<void>((resolve) => {
      interrupt = resolve;
      setTimeout(resolve, document.hidden ? HIDDEN_POLL_INTERVAL_MS : retryDelay);
    });
    retryDelay = Math.min(retryDelay * 2, MAX_RETRY_DELAY_MS);
  }
}

/** Resolves when the connection ends, for any reason. */
async function readStream(
  lastEventId: string | undefined,
  onEvent: (eventId: string | undefined, change: Changed) => void,
): Promise<void> {
  const connection = new AbortController();
  const disconnect = (): void => connection.abort();
  interrupt = disconnect;
  let watchdog = setTimeout(disconnect, CONNECT_TIMEOUT_MS);
  const resetWatchdog = (): void => {
    lastContact.value = Date.now();
    clearTimeout(watchdog);
    watchdog = setTimeout(disconnect, IDLE_TIMEOUT_MS);
  };
  try {
    const events = (await api.stream(lastEventId, connection.signal))
      ?.pipeThrough(new TextDecoderStream())
      .pipeThrough(new EventSourceParserStream({ onComment: resetWatchdog }))
      .getReader();
    for (let event = await events?.read(); event?.value; event = await events?.read()) {
      resetWatchdog();
      onEvent(event.value.id, JSON.parse(event.value.data));
    }
  } catch {
    // The caller reconnects after every kind of error.
  } finally {
    clearTimeout(watchdog);
    disconnect();
  }
}
