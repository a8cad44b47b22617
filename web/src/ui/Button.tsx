import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { useAction } from "../state/actions";
import { classes } from "./format";
import { Icon, type IconName } from "./Icon";

interface Look {
  children?: ComponentChildren;
  kind?: "primary" | "quiet" | "danger";
  icon?: IconName;
  /** Its name, where the children do not give it. */
  label?: string;
  /** The key that presses it. A capital needs Shift. */
  hotkey?: string;
  disabled?: boolean;
}

interface ButtonProps extends Look {
  onClick?: () => void;
  isBusy?: boolean;
  submits?: boolean;
}

function classOf({ kind, children }: Look): string {
  return classes("button", kind, !children && "bare");
}

export function Button(props: ButtonProps): VNode {
  const { children, icon, label, hotkey, disabled, onClick, isBusy, submits } = props;
  const keys = hotkey?.replace(/[A-Z]/, "Shift+$&");
  return (
    <button
      type={submits ? "submit" : "button"}
      class={classOf(props)}
      aria-label={label}
      aria-keyshortcuts={keys}
      aria-busy={isBusy}
      title={keys ? `Key: ${keys}` : label}
      data-hotkey={hotkey}
      disabled={disabled}
      // The second half of a double click would land on whatever has taken this one's place.
      onClick={(event) => event.detail < 2 && onClick?.()}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export function LinkButton(props: Look & { href: string }): VNode {
  return (
    <a class={classOf(props)} href={props.href} aria-label={props.label} data-hotkey={props.hotkey}>
      {props.icon && <Icon name={props.icon} />}
      {props.children}
    </a>
  );
}

/** Asks something of the daemon, and says so if that fails. */
export function ActionButton({
  action,
  ...look
}: Look & { action: () => Promise<unknown> }): VNode {
  const { isBusy, run } = useAction();
  return <Button {...look} isBusy={isBusy} onClick={() => void run(action)} />;
}

export function DialogButton({
  dialog,
  ...look
}: Look & { dialog: (close: () => void) => VNode }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button {...look} onClick={() => setOpen(true)} />
      {isOpen && dialog(() => setOpen(false))}
    </>
  );
}

export function More({ more, children }: { more?: () => void; children?: string }): VNode | null {
  if (!more) return null;
  return (
    <div class="more">
      <Button kind="quiet" onClick={more}>
        {children ?? "Show more"}
      </Button>
    </div>
  );
}
