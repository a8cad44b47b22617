import type { VNode } from "preact";
import { useAction } from "../state/actions";

interface SwitchProps {
  label: string;
  isOn: boolean;
  /** The switch moves only when `isOn` changes, so it always shows the saved state. */
  toggle: () => Promise<unknown>;
}

export function Switch({ label, isOn, toggle }: SwitchProps): VNode {
  const { isBusy, run } = useAction();
  return (
    <button
      type="button"
      role="switch"
      class="switch"
      aria-label={label}
      aria-checked={isOn}
      aria-busy={isBusy}
      onClick={() => void run(toggle)}
    />
  );
}

export function SwitchRow({ hint, ...props }: SwitchProps & { hint: string }): VNode {
  return (
    <div class="row spread">
      <div>
        <div class="strong">{props.label}</div>
        <small>{hint}</small>
      </div>
      <Switch {...props} />
    </div>
  );
}
