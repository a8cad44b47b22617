import { type Signal, signal } from "@preact/signals";
import { session } from "../state/session";
import { onChange } from "../state/signals";

const drafts = new Map<string, Signal<unknown>>();
onChange(session, () => drafts.clear());

/** Like `useState` for unsaved input, but the value survives a visit to another screen. */
export function useDraft<T>(name: string): [T | undefined, (draft: T | undefined) => void] {
  const draft = drafts.get(name) ?? signal<unknown>(undefined);
  drafts.set(name, draft);
  const setDraft = (value: T | undefined): void => {
    draft.value = value;
  };
  return [draft.value as T | undefined, setDraft];
}
