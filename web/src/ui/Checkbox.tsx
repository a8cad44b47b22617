import type { ComponentChildren, VNode } from "preact";

interface CheckboxProps {
  label: string;
  hint?: string;
  isOn: boolean;
  onChange: (isOn: boolean) => void;
  /** If set, the control is a radio button in the group with this name. */
  radioGroup?: string;
}

export function Checkbox({ label, hint, isOn, onChange, radioGroup }: CheckboxProps): VNode {
  const shared = {
    checked: isOn,
    onChange: (event: { currentTarget: HTMLInputElement }) => onChange(event.currentTarget.checked),
  };
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: both branches render an input
    <label class="checkbox">
      {radioGroup ? (
        <input {...shared} type="radio" name={radioGroup} />
      ) : (
        <input {...shared} type="checkbox" />
      )}
      <span class="grow">
        {label}
        {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}

interface CheckboxGroupProps {
  label: string;
  hint?: string;
  children: ComponentChildren;
}

export function CheckboxGroup({ label, hint, children }: CheckboxGroupProps): VNode {
  return (
    <fieldset class="checkbox-group">
      <legend>{label}</legend>
      {hint && <small>{hint}</small>}
      {children}
    </fieldset>
  );
}

interface NameCheckboxesProps extends Omit<CheckboxGroupProps, "children"> {
  available: { name: string }[] | undefined;
  chosen: string[];
  choose: (names: string[]) => void;
}

/** A checkbox for each name. A chosen name is listed even if it is no longer available. */
export function NameCheckboxes({
  available = [],
  chosen,
  choose,
  ...group
}: NameCheckboxesProps): VNode {
  const names = new Set([...available.map(({ name }) => name), ...chosen]);
  return (
    <CheckboxGroup {...group}>
      <div class="names">
        {[...names].map((name) => (
          <Checkbox
            key={name}
            label={name}
            isOn={chosen.includes(name)}
            onChange={(isOn) =>
              choose(isOn ? [...chosen, name] : chosen.filter((other) => other !== name))
            }
          />
        ))}
      </div>
    </CheckboxGroup>
  );
}
