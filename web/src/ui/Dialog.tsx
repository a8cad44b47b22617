import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "./Button";
import { Form, type FormProps } from "./Form";
import { Toasts } from "./Toasts";

interface DialogProps {
  title: string;
  close: () => void;
  children?: ComponentChildren;
}

/** Open while it is drawn: a sheet on a phone, a box on a desktop. */
export function Dialog({ title, close, children }: DialogProps): VNode {
  const element = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={element}
      aria-labelledby={heading}
      // Leaving the page closes it too, and that is not the person's wish to go back.
      onClose={({ currentTarget }) => currentTarget.isConnected && close()}
      onPointerDown={({ target }) => {
        // A stray tap beside it must not throw away what was typed.
        if (target === element.current && !element.current?.querySelector("textarea")) close();
      }}
    >
      <div class="dialog stack">
        <header class="row spread">
          <h2 id={heading}>{title}</h2>
          <Button kind="quiet" icon="close" label="Close" onClick={close} />
        </header>
        {children}
      </div>
      {/* All outside a modal dialog is inert, so it needs its own. */}
      <Toasts />
    </dialog>
  );
}

/** Closes once its action has gone through. With no fields, it is a confirmation. */
export function FormDialog({ title, close, action, ...form }: DialogProps & FormProps): VNode {
  return (
    <Dialog title={title} close={close}>
      <Form {...form} cancel={close} action={(fields) => action(fields).then(close)} />
    </Dialog>
  );
}
