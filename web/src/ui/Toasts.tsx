import type { VNode } from "preact";
import { toast } from "../state/actions";
import { useCell } from "../state/cell";
import { Button } from "./Button";
import { classes } from "./format";
import { Prose } from "./Text";

// A failure stays until it is closed, or something else is tried.
toast.follow(() => {
  const shown = toast.value;
  if (shown && !shown.isFailure) setTimeout(() => toast.value === shown && toast.set(null), 6000);
});

export function Toasts(): VNode {
  const shown = useCell(toast);
  return (
    <div class="toasts" role="status">
      {shown && (
        <div class={classes("toast row", shown.isFailure && "failure")}>
          <span class="grow">
            <Prose text={shown.text} />
          </span>
          {shown.link && <a href={shown.link.href}>{shown.link.label}</a>}
          <Button kind="quiet" icon="close" label="Hide message" onClick={() => toast.set(null)} />
        </div>
      )}
    </div>
  );
}
