import type { ComponentChildren, TargetedKeyboardEvent, TargetedSubmitEvent, VNode } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import type { Problem } from "../api";
import { ApiError } from "../api/errors";
import { errorMessage, showError, useAction } from "../state/actions";
import { Button } from "./Button";
import { Notice } from "./Notice";
import { Message } from "./Text";
import { useInitialValue } from "./useInitialValue";

/** Returns a field's trimmed text, or an empty string if the field does not exist. */
export type Fields = (name: string) => string;

export interface FormProps {
  /** The label of the submit button. */
  submit: string;
  action: (fields: Fields) => Promise<unknown>;
  cancel?: () => void;
  isDangerous?: boolean;
  disabled?: boolean;
  children?: ComponentChildren;
}

/** A form that keeps its input and shows the error when its action fails. */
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
  const conflict = useRef<Error | undefined>(undefined);
  conflict.current =
    error instanceof ApiError && error.code === "already_answered" ? error : undefined;
  // The form unmounts when its item was answered elsewhere, so move that error to a toast.
  useEffect(() => () => conflict.current && showError(conflict.current), []);

  const onSubmit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const data = new FormData(event.currentTarget, event.submitter);
    setError(undefined);
    void run(() => action((name) => String(data.get(name) ?? "").trim()));
  };
  return (
    <form class="stack" onSubmit={onSubmit}>
      {children}
      {error && <FormError error={error} />}
      <div class="form-buttons row">
        {cancel && (
          <Button kind="quiet" onClick={cancel}>
            Cancel
          </Button>
        )}
        <Button isSubmit kind={isDangerous ? "danger" : "primary"} {...{ isBusy, disabled }}>
          {submit}
        </Button>
      </div>
    </form>
  );
}

function FormError({ error }: { error: Error }): VNode {
  const problems = error instanceof ApiError ? error.problems : [];
  const element = useRef<HTMLDivElement>(null);
  // The error may be off screen, because a long form can be submitted from any field.
  useEffect(() => void element.current?.scrollIntoView({ block: "nearest" }), []);
  return (
    <div ref={element}>
      <Notice tone="bad" isAlert>
        {problems.length > 0 ? (
          <Problems problems={problems} />
        ) : (
          <Message text={errorMessage(error)} />
        )}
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
          <Message text={`${message}: ${fix}`} />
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

interface BaseFieldProps {
  label: string;
  name: string;
  hint?: string;
  /** The initial value. */
  value?: string | number | null;
}

interface FieldProps extends BaseFieldProps {
  /** If set, the field is a text area. */
  rows?: number;
  /** Any kind turns off autocorrect. `code` is for plain text that must stay as typed. */
  kind?: "code" | "secret" | "number";
  placeholder?: string;
  required?: boolean;
  autofocus?: boolean;
  min?: number;
  max?: number;
  step?: number | "any";
  suggestions?: string[];
  /** Called on Enter or blur, if the text has changed. */
  onCommit?: (text: string) => void;
  /**
   * Called on every input. If set, later changes to `value` are ignored, so as not to disturb
   * typing.
   */
  onText?: (text: string) => void;
}

export function Field(props: FieldProps): VNode {
  const { label, hint, value, rows, kind, min, max, step, suggestions, onCommit, onText, ...rest } =
    props;
  const initialValue = useInitialValue(value);
  const id = useId();
  const shared = {
    ...rest,
    ...(kind && NO_AUTOCORRECT),
    id,
    autocomplete: "off",
    defaultValue: String((onText ? initialValue : value) ?? ""),
    onInput: (event: { currentTarget: { value: string } }) => onText?.(event.currentTarget.value),
    "aria-describedby": hint && `${id}-hint`,
  };
  return (
    <LabelledField {...{ id, label, hint }}>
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
    </LabelledField>
  );
}

export const NO_AUTOCORRECT = {
  spellcheck: false,
  autocapitalize: "off",
  autocorrect: "off",
} as const;

interface SelectProps extends BaseFieldProps {
  options: [value: string, label: string][];
  onChange?: (value: string) => void;
}

export function Select({ label, name, hint, value, options, onChange }: SelectProps): VNode {
  const id = useId();
  return (
    <LabelledField {...{ id, label, hint }}>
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
    </LabelledField>
  );
}

interface LabelledFieldProps {
  id: string;
  label: string;
  hint?: string;
  children: ComponentChildren;
}

function LabelledField({ id, label, hint, children }: LabelledFieldProps): VNode {
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children}
      {hint && (
        <small id={`${id}-hint`}>
          <Message text={hint} />
        </small>
      )}
    </div>
  );
}
