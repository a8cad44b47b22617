import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { useAction } from "../state/actions";
import { classes } from "./format";
import { Icon, type IconName } from "./Icon";

interface ButtonAppearance {
  children?: ComponentChildren;
  kind?: "primary" | "quiet" | "danger";
  icon?: IconName;
  /** The accessible name, if the children do not provide it. */
  label?: string;
  /** The shortcut key. An uppercase letter needs Shift. */
  hotkey?: string;
  disabled?: boolean;
}

interface ButtonProps extends ButtonAppearance {
  onClick?: () => void;
  isBusy?: boolean;
  isSubmit?: boolean;
}

function classOf({ kind, children }: ButtonAppearance): string {
  return classes("button", kind, !children && "bare");
}

export function Button(props: ButtonProps): VNode {
  const { children, icon, label, hotkey, disabled, onClick, isBusy, isSubmit } = props;
  const keys = hotkey?.replace(/[A-Z]/, "Shift+$&");
  return (
    <button
      type={isSubmit ? "submit" : "button"}
      class={classOf(props)}
      aria-label={label}
      aria-keyshortcuts={keys}
      aria-busy={isBusy}
      title={keys ? `Shortcut: ${keys}` : label}
      data-hotkey={hotkey}
      disabled={disabled}
      // Ignore the second click of a double click: a different button may be here by then.
      onClick={(event) => event.detail < 2 && onClick?.()}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export function LinkButton(props: ButtonAppearance & { href: string }): VNode {
  return (
    <a class={classOf(props)} href={props.href} aria-label={props.label} data-hotkey={props.hotkey}>
      {props.icon && <Icon name={props.icon} />}
      {props.children}
    </a>
  );
}

/** A button that runs a request, and shows an error toast if the request fails. */
export function ActionButton({
  action,
  ...appearance
}: ButtonAppearance & { action: () => Promise<unknown> }): VNode {
  const { isBusy, run } = useAction();
  return <Button {...appearance} isBusy={isBusy} onClick={() => void run(action)} />;
}

export function DialogButton({
  dialog,
  ...appearance
}: ButtonAppearance & { dialog: (close: () => void) => VNode }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button {...appearance} onClick={() => setOpen(true)} />
      {isOpen && dialog(() => setOpen(false))}
    </>
  );
}

export function LoadMore({
  loadMore,
  children,
}: {
  loadMore?: () => void;
  children?: string;
}): VNode | null {
  if (!loadMore) return null;
  return (
    <div class="more">
      <Button kind="quiet" onClick={loadMore}>
        {children ?? "Show more"}
      </Button>
    </div>
  );
}
