import { Cell } from "./cell";

function parse(): string[] {
  try {
    return location.hash.slice(1).split("/").filter(Boolean).map(decodeURIComponent);
  } catch {
    return [];
  }
}

/** The parts of the address after `#/`. */
export const route = new Cell(parse());
addEventListener("hashchange", () => route.set(parse()));

export function link(...parts: (string | number)[]): string {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}

export function go(address: string): void {
  location.hash = address;
}

/** Goes there with no step in the history. */
export function redirect(address: string): void {
  history.replaceState(null, "", address);
  route.set(parse());
}
