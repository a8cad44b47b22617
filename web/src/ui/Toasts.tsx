import type { VNode } from "preact";
import { hideToast, toast } from "../state/actions";

import { Button } from "./Button";
import { classes } from "./format";
import { Message } from "./Text";

export function Toasts(): VNode {
  const current = toast.value;
  return (
    <div class="toasts" role="status">
      {current && (
        <div class={classes("toast row", current.isError && "failure")}>
          <span class="grow">
            <Message text={current.text} />
          </span>
          {current.link && <a href={current.link.href}>{current.link.label}</a>}
          <Button kind="quiet" icon="close" label="Hide message" onClick={hideToast} />
        </div>
      )}
    </div>
  );
}
