import type { ComponentChildren, VNode } from "preact";

interface TickProps {
  label: string;
  hint?: string;
  isOn: boolean;
  onChange: (isOn: boolean) => void;
  /** Makes it one of the radio buttons that have this name. */
  oneOf?: string;
}

export function Tick({ label, hint, isOn, onChange, oneOf }: TickProps): VNode {
  const shared = {
    checked: isOn,
    onChange: (event: { currentTarget: HTMLInputElement }) => onChange(event.currentTarget.checked),
  };
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: either branch is its control
    <label class="tick">
      {oneOf ? (
        <input {...shared} type="radio" name={oneOf} />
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

interface TickGroupProps {
  label: string;
  hint?: string;
  children: ComponentChildren;
}

export function TickGroup({ label, hint, children }: TickGroupProps): VNode {
  return (
    <fieldset class="ticks">
      <legend>{label}</legend>
      {hint && <small>{hint}</small>}
      {children}
    </fieldset>
  );
}

interface NamesProps extends Omit<TickGroupProps, "children"> {
  known: { name: string }[] | undefined;
  chosen: string[];
  choose: (names: string[]) => void;
}

/** Any of some names. One that is chosen is listed even if it is no longer known. */
export function Names({ known = [], chosen, choose, ...group }: NamesProps): VNode {
  const names = new Set([...known.map(({ name }) => name), ...chosen]);
  return (
    <TickGroup {...group}>
      <div class="names">
        {[...names].map((name) => (
          <Tick
            key={name}
            label={name}
            isOn={chosen.includes(name)}
            onChange={(isOn) =>
              choose(isOn ? [...chosen, name] : chosen.filter((one) => one !== name))
            }
          />
        ))}
      </div>
    </TickGroup>
  );
}
