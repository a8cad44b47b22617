import { Cell, useCell } from "../state/cell";
import { session } from "../state/session";

const drafts = new Map<string, Cell<unknown>>();
session.follow(() => drafts.clear());

/** What is being typed, which outlasts a look at another screen. */
export function useDraft<T>(name: string): [T | undefined, (draft: T | undefined) => void] {
  const cell = drafts.get(name) ?? new Cell<unknown>(undefined);
  drafts.set(name, cell);
  return [useCell(cell) as T | undefined, (draft) => cell.set(draft)];
}
