// Doing something to the daemon, and saying how it went.

import { useRef, useState } from "preact/hooks";
import { asError, Refused, Unreachable } from "../api/errors";
import { Cell } from "./cell";
import { isOffline, reconnect } from "./live";
import { refresh } from "./queries";

interface Toast {
  text: string;
  isFailure?: boolean;
  link?: { label: string; href: string };
}

export const toast = new Cell<Toast | null>(null);

export function say(text: string, link?: Toast["link"]): void {
  toast.set({ text, link });
}

export function explain(error: Error): string {
  if (error instanceof Unreachable) {
    // A request can arrive although its answer does not.
    return isOffline.value || !navigator.onLine
      ? "That did not go through: Nightdesk cannot be reached."
      : "Nightdesk did not answer, so that may not have gone through.";
  }
  if (error instanceof Refused && error.code === "already_answered") {
    return `Nothing was done, since another answer came first: ${error.message}.`;
  }
  return `That did not go through: ${error.message}`;
}

interface Action {
  isBusy: boolean;
  /** Does nothing while an earlier call is under way. Ends once the screen shows the result. */
  run: (work: () => Promise<unknown>) => Promise<void>;
}

export function useAction(onFailure: (error: Error) => void = complain): Action {
  const [isBusy, setBusy] = useState(false);
  const isRunning = useRef(false);
  const run = async (work: () => Promise<unknown>): Promise<void> => {
    if (isRunning.current) return;
    isRunning.current = true;
    setBusy(true);
    await attempt(work, onFailure);
    isRunning.current = false;
    setBusy(false);
  };
  return { isBusy, run };
}

export async function attempt(
  work: () => Promise<unknown>,
  onFailure: (error: Error) => void = complain,
): Promise<void> {
  if (toast.value?.isFailure) toast.set(null);
  try {
    await work();
  } catch (thrown) {
    onFailure(asError(thrown));
    if (thrown instanceof Unreachable) return reconnect();
  }
  await refresh();
}

export function complain(error: Error): void {
  toast.set({ text: explain(error), isFailure: true });
}
