import type { ComponentChildren, VNode } from "preact";
import type { Progress } from "../api";
import { capitalize } from "./format";
import { Notice } from "./Notice";
import { Message } from "./Text";

interface ProgressProps {
  state: Progress;
  message?: string | null;
  /** The text to show while working, unless the daemon sent a `message`. */
  working: string;
  children?: ComponentChildren;
}

/** Shows that work is in progress, or why it ended without a result. */
export function ProgressNotice({ state, message, working, children }: ProgressProps): VNode | null {
  const text = message ?? (state === "working" ? working : undefined);
  if (!text) return null;
  return (
    <Notice tone={state === "failed" ? "bad" : state === "working" ? "accent" : "plain"}>
      <div class="row spread" role="status">
        <Message text={capitalize(text)} />
        {state === "working" && children}
      </div>
    </Notice>
  );
}
