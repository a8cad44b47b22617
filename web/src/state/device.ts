import { mediaSignal, storedSignal } from "./signals";

export type Theme = "system" | "light" | "dark";

export const theme = storedSignal<Theme>("theme", "system");
theme.subscribe((value) => {
  document.documentElement.dataset.theme = value;
});

export function setTheme(value: Theme): void {
  theme.value = value;
}

/** True if the sidebar and two panes fit. The style sheets use the same breakpoint. */
export const isWide = mediaSignal("(min-width: 900px)");

// An iPad's user agent says that it is a Mac.
export const isIos =
  /iPhone|iPad/.test(navigator.userAgent) ||
  (navigator.userAgent.includes("Mac") && navigator.maxTouchPoints > 1);

export const modifierKey = navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl ";

/** Returns a name such as "Firefox on Linux". */
export function guessDeviceName(): string {
  const userAgent = navigator.userAgent;
  const find = (names: Record<string, string>): string | undefined =>
    Object.entries(names).find(([marker]) => userAgent.includes(marker))?.[1];
  if (isIos) return userAgent.includes("iPhone") ? "iPhone" : "iPad";
  const browser = find({ Edg: "Edge", Firefox: "Firefox", Chrome: "Chrome", Safari: "Safari" });
  const system = find({ Android: "Android", Mac: "macOS", Windows: "Windows", Linux: "Linux" });
  return [browser ?? "Browser", system].filter(Boolean).join(" on ");
}
