import type { Activity } from "../../api";
import type { Bar } from "../../ui/Bars";
import { HOUR } from "../../ui/format";

const NO_RUNS = { ran: 0, blocked: 0, failed: 0, skipped: 0 };
const hourFormat = new Intl.DateTimeFormat(undefined, {
  weekday: "short",
  hour: "numeric",
  minute: "2-digit",
});

/** Returns one bar for each of the last 24 hours. */
export function hourlyBars({ since, rules }: Activity, id: string): Bar[] {
  const hours = rules.find(({ rule }) => rule === id)?.hours;
  return Array.from({ length: 24 }, (_, index) => ({
    label: hourFormat.format(Date.parse(since) + index * HOUR),
    ...(hours?.[index] ?? NO_RUNS),
  }));
}
