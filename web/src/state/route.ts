import { Cell } from "./cell";

function parse(): string[] {
  try {
    const parts = location.hash.slice(1).split("/").filter(Boolean).map(decodeURIComponent);
    return parts.length > 0 ? parts : ["inbox"];
  } catch {
    return ["inbox"];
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

/** For what happens later: by then the person may have gone elsewhere. */
export function isAt(address: string): boolean {
  return link(...parse()) === address;
}
