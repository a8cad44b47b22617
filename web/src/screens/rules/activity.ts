import type { Activity } from "../../api";
import type { Bar } from "../../ui/Bars";
import { HOUR } from "../../ui/format";

const QUIET = { ran: 0, blocked: 0, failed: 0, skipped: 0 };
const hourName = new Intl.DateTimeFormat(undefined, {
  weekday: "short",
  hour: "numeric",
  minute: "2-digit",
});

/** A bar for each of the last 24 hours. */
export function lastDay({ since, rules }: Activity, id: string): Bar[] {
  const hours = rules.find(({ rule }) => rule === id)?.hours;
  return Array.from({ length: 24 }, (_, at) => ({
    label: hourName.format(Date.parse(since) + at * HOUR),
    ...(hours?.[at] ?? QUIET),
  }));
}
