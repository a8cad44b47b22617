import type { VNode } from "preact";
import { useCell } from "../state/cell";
import { modifierKey } from "../state/device";
import { Dialog } from "../ui/Dialog";
import { overlay } from "./keys";
import { Palette } from "./Palette";
import { SCREENS } from "./screens";

export function Overlays(): VNode | null {
  const shown = useCell(overlay);
  const close = (): void => overlay.set(null);
  if (shown === "palette") return <Palette close={close} />;
  return shown === "keys" ? <Keys close={close} /> : null;
}

function Keys({ close }: { close: () => void }): VNode {
  const keys = [
    ["Search, and go anywhere", `${modifierKey}K`],
    ["To the Inbox and back", `${modifierKey}I`],
    ...SCREENS.filter(({ key }) => key).map(({ title, key }) => [`Go to ${title}`, `g ${key}`]),
    ["Next item or task", "j"],
    ["Previous item or task", "k"],
    ["Accept the item", "Shift A"],
    ["Edit its brief", "b"],
    ["Snooze it", "s"],
    ["Mark it as done", "e"],
    ["Dismiss it", "d"],
    ["New card, rule, playbook, review or task", "n"],
    ["Lift or drop a card, on its handle", "Space"],
    ["Send a form from a text area", `${modifierKey}Enter`],
  ];
  return (
    <Dialog title="Keyboard" close={close}>
      <dl class="stack tight">
        {keys.map(([does, key]) => (
          <div key={key} class="row spread">
            <dt>{does}</dt>
            <dd>
              <kbd>{key}</kbd>
            </dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
