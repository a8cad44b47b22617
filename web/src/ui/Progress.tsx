import type { ComponentChildren, VNode } from "preact";
import type { Progress } from "../api";
import { capitalized } from "./format";
import { Notice } from "./Notice";
import { Prose } from "./Text";

interface ProgressProps {
  state: Progress;
  message?: string | null;
  /** Said while it works, unless the daemon says what it waits for. */
  working: string;
  children?: ComponentChildren;
}

/** Why there is no result, or none yet. */
export function ProgressNotice({ state, message, working, children }: ProgressProps): VNode | null {
  const text = message ?? (state === "working" ? working : undefined);
  if (!text) return null;
  return (
    <Notice tone={state === "failed" ? "bad" : state === "working" ? "accent" : "plain"}>
      <div class="row spread" role="status">
        <Prose text={capitalized(text)} />
        {state === "working" && children}
      </div>
    </Notice>
  );
}
