import { matching, remembered } from "./cell";

export type Theme = "system" | "light" | "dark";

export const theme = remembered<Theme>("theme", "system");

/** Whether there is room for the rail and two panes. The style sheets use the same width. */
export const isWide = matching("(min-width: 900px)");

// An iPad calls itself a Mac.
export const isIos =
  /iPhone|iPad/.test(navigator.userAgent) ||
  (navigator.userAgent.includes("Mac") && navigator.maxTouchPoints > 1);

export const modifierKey = navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl ";

/** Like "Firefox on Linux". */
export function guessDeviceName(): string {
  const agent = navigator.userAgent;
  const find = (names: Record<string, string>): string | undefined =>
    Object.entries(names).find(([sign]) => agent.includes(sign))?.[1];
  if (isIos) return agent.includes("iPhone") ? "iPhone" : "iPad";
  const browser = find({ Edg: "Edge", Firefox: "Firefox", Chrome: "Chrome", Safari: "Safari" });
  const system = find({ Android: "Android", Mac: "macOS", Windows: "Windows", Linux: "Linux" });
  return [browser ?? "A browser", system].filter(Boolean).join(" on ");
}
