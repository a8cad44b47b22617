import { signal } from "@preact/signals";

function parseHash(): string[] {
  try {
    const parts = location.hash.slice(1).split("/").filter(Boolean).map(decodeURIComponent);
    return parts.length > 0 ? parts : ["inbox"];
  } catch {
    return ["inbox"];
  }
}

/** The path segments after `#/` in the URL. */
export const route = signal(parseHash());

function updateRoute(): void {
  route.value = parseHash();
}
addEventListener("hashchange", updateRoute);

export function link(...parts: (string | number)[]): string {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}

export function navigate(href: string): void {
  location.hash = href;
}

/** Navigates without adding an entry to the browser's history. */
export function redirect(href: string): void {
  history.replaceState(null, "", href);
  updateRoute();
}

/** For callbacks that run later, when the user may have navigated away. */
export function isCurrentRoute(href: string): boolean {
  return link(...parseHash()) === href;
}
