import type { ComponentChildren, TargetedKeyboardEvent, TargetedSubmitEvent, VNode } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import type { Problem } from "../api";
import { Refused } from "../api/errors";
import { complain, explain, useAction } from "../state/actions";
import { Button } from "./Button";
import { Notice } from "./Notice";
import { Prose } from "./Text";
import { useOpenedWith } from "./useOpenedWith";

/** Gives a field's text, trimmed. It is empty if there is no such field. */
export type Fields = (name: string) => string;

export interface FormProps {
  /** The label of the button that sends it. */
  submit: string;
  action: (fields: Fields) => Promise<unknown>;
  cancel?: () => void;
  isDangerous?: boolean;
  disabled?: boolean;
  children?: ComponentChildren;
}

/** Keeps what was typed, and says why, when its action fails. */
export function Form({
  submit,
  action,
  cancel,
  isDangerous,
  disabled,
  children,
}: FormProps): VNode {
  const [error, setError] = useState<Error>();
  const { isBusy, run } = useAction(setError);
  const unseen = useRef<Error | undefined>(undefined);
  unseen.current =
    error instanceof Refused && error.code === "already_answered" ? error : undefined;
  // A form goes away with the item that someone else answered, and its message must not.
  useEffect(() => () => unseen.current && complain(unseen.current), []);

  const send = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const data = new FormData(event.currentTarget, event.submitter);
    setError(undefined);
    void run(() => action((name) => String(data.get(name) ?? "").trim()));
  };
  return (
    <form class="stack" onSubmit={send}>
      {children}
      {error && <Failure error={error} />}
      <div class="form-buttons row">
        {cancel && (
          <Button kind="quiet" onClick={cancel}>
            Cancel
          </Button>
        )}
        <Button submits kind={isDangerous ? "danger" : "primary"} {...{ isBusy, disabled }}>
          {submit}
        </Button>
      </div>
    </form>
  );
}

function Failure({ error }: { error: Error }): VNode {
  const problems = error instanceof Refused ? error.problems : [];
  const element = useRef<HTMLDivElement>(null);
  // A long form can be sent from anywhere in it.
  useEffect(() => void element.current?.scrollIntoView({ block: "nearest" }), []);
  return (
    <div ref={element}>
      <Notice tone="bad" isUrgent>
        {problems.length > 0 ? <Problems problems={problems} /> : <Prose text={explain(error)} />}
      </Notice>
    </div>
  );
}

export function Problems({ problems }: { problems: Problem[] }): VNode {
  return (
    <ul class="stack tight">
      {problems.map(({ at, message, fix }) => (
        <li key={at + message}>
          {at && <strong>{at}: </strong>}
          <Prose text={`${message}: ${fix}`} />
        </li>
      ))}
    </ul>
  );
}

export function submitOnModEnter(event: TargetedKeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key === "Enter" && (event.metaKey || event.ctrlKey)) {
    event.currentTarget.form?.requestSubmit();
  }
}

interface Labelled {
  label: string;
  name: string;
  hint?: string;
  /** What it starts with. */
  value?: string | number | null;
}

interface FieldProps extends Labelled {
  /** Makes it a text area. */
  rows?: number;
  /** `code` is text that a keyboard must not correct. */
  kind?: "code" | "secret" | "number";
  placeholder?: string;
  required?: boolean;
  autofocus?: boolean;
  min?: number;
  max?: number;
  step?: number | "any";
  suggestions?: string[];
  /** Called on Enter or on leaving the field, if its text has changed. */
  onCommit?: (text: string) => void;
  /** Called at each key. `value` then counts only at first, so that it cannot disturb the typing. */
  onText?: (text: string) => void;
}

export function Field(props: FieldProps): VNode {
  const { label, hint, value, rows, kind, min, max, step, suggestions, onCommit, onText, ...rest } =
    props;
  const first = useOpenedWith(value);
  const id = useId();
  const shared = {
    ...rest,
    ...(kind && VERBATIM),
    id,
    autocomplete: "off",
    defaultValue: String((onText ? first : value) ?? ""),
    onInput: (event: { currentTarget: { value: string } }) => onText?.(event.currentTarget.value),
    "aria-describedby": hint && `${id}-hint`,
  };
  return (
    <Labelling {...{ id, label, hint }}>
      {rows ? (
        <textarea {...shared} class={kind} rows={rows} onKeyDown={submitOnModEnter} />
      ) : kind === "number" ? (
        <input {...shared} type="number" min={min ?? 0} max={max} step={step} />
      ) : kind === "secret" ? (
        <input {...shared} type="password" />
      ) : (
        <input
          {...shared}
          list={suggestions && `${id}-list`}
          onChange={(event) => onCommit?.(event.currentTarget.value.trim())}
        />
      )}
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((suggestion) => (
            <option key={suggestion} value={suggestion} />
          ))}
        </datalist>
      )}
    </Labelling>
  );
}

export const VERBATIM = { spellcheck: false, autocapitalize: "off", autocorrect: "off" } as const;

interface SelectProps extends Labelled {
  options: [value: string, label: string][];
  onChange?: (value: string) => void;
}

export function Select({ label, name, hint, value, options, onChange }: SelectProps): VNode {
  const id = useId();
  return (
    <Labelling {...{ id, label, hint }}>
      <select
        id={id}
        name={name}
        aria-describedby={hint && `${id}-hint`}
        onChange={(event) => onChange?.(event.currentTarget.value)}
      >
        {options.map(([option, text]) => (
          <option key={option} value={option} selected={option === value}>
            {text}
          </option>
        ))}
      </select>
    </Labelling>
  );
}

interface LabellingProps {
  id: string;
  label: string;
  hint?: string;
  children: ComponentChildren;
}

function Labelling({ id, label, hint, children }: LabellingProps): VNode {
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children}
      {hint && (
        <small id={`${id}-hint`}>
          <Prose text={hint} />
        </small>
      )}
    </div>
  );
}
