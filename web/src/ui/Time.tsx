import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { formatDateTime, formatRelativeTime } from "./format";

const TICK_INTERVAL_MS = 30_000;

const tick = signal(0);
setInterval(() => tick.value++, TICK_INTERVAL_MS);

/** A time such as "5 min ago", which updates itself. */
export function RelativeTime({ time }: { time: string | number }): VNode {
  // Reading the signal makes this component render again on each tick.
  void tick.value;
  return (
    <time dateTime={new Date(time).toISOString()} title={formatDateTime(time)}>
      {formatRelativeTime(time, Date.now())}
    </time>
  );
}
