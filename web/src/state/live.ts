// The connection to the daemon's stream of changes.

import { EventSourceParserStream } from "eventsource-parser/stream";
import { api, type Changed } from "../api";
import { Cell, remembered } from "./cell";
import { refresh } from "./queries";

/** The daemon sends a comment after 15 seconds of quiet. */
const LONGEST_SILENCE = 40_000;
const FIRST_WAIT = 500;
const LONGEST_WAIT = 10_000;
/** A browser has six connections for a site, so a hidden tab only looks in now and then. */
const WAIT_WHILE_HIDDEN = 30_000;

export const isOffline = new Cell(false);

/** When the daemon was last heard. */
export const lastHeard = remembered<number | null>("last-heard", null);

/** Ends this connection, or the wait for the next. */
let interrupt = (): void => {};

export function reconnect(): void {
  interrupt();
}

/** Follows the stream until the function that this gives is called. */
export function followChanges(): () => void {
  const stop = new AbortController();
  const options = { signal: stop.signal };
  addEventListener("online", reconnect, options);
  addEventListener("offline", reconnect, options);
  document.addEventListener("visibilitychange", reconnect, options);
  void keepListening(stop.signal);
  return () => {
    stop.abort();
    interrupt();
  };
}

async function keepListening(stopped: AbortSignal): Promise<void> {
  let place: string | undefined;
  let wait = FIRST_WAIT;
  while (!stopped.aborted) {
    let wasHeard = false;
    await listen(place, (id, { topics }) => {
      [place, wait, wasHeard] = [id, FIRST_WAIT, true];
      isOffline.set(false);
      void refresh(topics);
      if (document.hidden) interrupt();
    });
    if (stopped.aborted) return;
    // One dropped connection is no news, unless the next fails too.
    isOffline.set(!wasHeard);
    await new Promise<void>((resolve) => {
      interrupt = resolve;
      setTimeout(resolve, document.hidden ? WAIT_WHILE_HIDDEN : wait);
    });
    wait = Math.min(wait * 2, LONGEST_WAIT);
  }
}

/** Returns when the connection ends, however it does. */
async function listen(
  place: string | undefined,
  onChange: (place: string | undefined, changed: Changed) => void,
): Promise<void> {
  const connection = new AbortController();
  const hangUp = (): void => connection.abort();
  interrupt = hangUp;
  let watchdog = setTimeout(hangUp, LONGEST_WAIT);
  const heard = (): void => {
    lastHeard.set(Date.now());
    clearTimeout(watchdog);
    watchdog = setTimeout(hangUp, LONGEST_SILENCE);
  };
  try {
    const events = (await api.stream(place, connection.signal))
      ?.pipeThrough(new TextDecoderStream())
      .pipeThrough(new EventSourceParserStream({ onComment: heard }))
      .getReader();
    for (let event = await events?.read(); event?.value; event = await events?.read()) {
      heard();
      onChange(event.value.id, JSON.parse(event.value.data));
    }
  } catch {
    // Whatever the cause, the answer is to connect again.
  } finally {
    clearTimeout(watchdog);
    hangUp();
  }
}
