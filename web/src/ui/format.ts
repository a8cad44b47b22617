import type { Cost } from "../api";

const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** `quiet_hours` as "quiet hours". */
export function words(name: string): string {
  return name.replaceAll("_", " ");
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Milliseconds in their largest unit. */
export function length(span: number): string {
  if (span < MINUTE) return `${Math.round(span / 1000)} s`;
  if (span < HOUR) return `${Math.floor(span / MINUTE)} min`;
  return span < 2 * DAY ? `${Math.floor(span / HOUR)} h` : `${Math.round(span / DAY)} days`;
}

export function relative(time: string | number, now: number): string {
  const span = now - new Date(time).getTime();
  if (Math.abs(span) < MINUTE) return "just now";
  return span > 0 ? `${length(span)} ago` : `in ${length(-span)}`;
}

export function moment(time: string | number): string {
  const date = new Date(time);
  return date.toLocaleString(undefined, {
    weekday: "short",
    day: "numeric",
    month: "short",
    year: date.getFullYear() === new Date().getFullYear() ? undefined : "numeric",
    hour: "numeric",
    minute: "2-digit",
  });
}

export function dollars(amount: number): string {
  return amount > 0 && amount < 0.005 ? "under $0.01" : `$${amount.toFixed(2)}`;
}

/** An estimate in words, unless nothing was spent. A cost that is unknown is never shown as zero. */
export function spent({ cost_usd, unpriced_turns }: Cost): string | undefined {
  if (!cost_usd) return unpriced_turns > 0 ? "Cost not reported" : undefined;
  const rest = unpriced_turns > 0 ? `, and ${count(unpriced_turns, "turn")} not reported` : "";
  return dollars(cost_usd) + rest;
}

export function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

export function classes(...names: (string | false | null | undefined)[]): string {
  return names.filter(Boolean).join(" ");
}
