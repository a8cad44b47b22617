import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { reads } from "../api";
import { ruleTitle } from "../screens/rules/document";
import { TABS } from "../screens/settings/Settings";
import { theme } from "../state/device";
import { useList, useQuery } from "../state/queries";
import { go, link } from "../state/route";
import { useControl } from "../state/session";
import { Dialog } from "../ui/Dialog";
import { VERBATIM } from "../ui/Form";
import { Icon, type IconName } from "../ui/Icon";
import { SCREENS } from "./screens";

const MOST_SHOWN = 30;

interface Command {
  title: string;
  kind: string;
  icon: IconName;
  run: () => void;
}

function place(kind: string, icon: IconName, title: string, address: string): Command {
  return { kind, icon, title, run: () => go(address) };
}

function useCommands(): Command[] {
  const hasControl = useControl();
  const items = useQuery(reads.openItems).data ?? [];
  const cards = useQuery(reads.board).data ?? [];
  const rules = useList(reads.rules).data ?? [];
  const tasks = useList(reads.tasks(true)).data ?? [];
  const screens = SCREENS.filter((screen) => hasControl || !screen.needsControl);
  return [
    ...screens.map(({ icon, title, name }) => place("Go to", icon, title, link(name))),
    ...(hasControl ? TABS : []).map(({ title, name }) =>
      place("Settings", "settings", title, link("settings", name)),
    ),
    ...items.map(({ title, id }) => place("Item", "inbox", title, link("inbox", id))),
    ...rules.map((rule) => place("Rule", "rules", ruleTitle(rule), link("rules", rule.id))),
    ...tasks.map(({ title, id }) => place("Task", "tasks", title, link("tasks", id))),
    ...cards.map(({ title, id }) => place("Card", "board", title, link("board", id))),
    ...(["light", "dark", "system"] as const).map(
      (name): Command => ({
        kind: "Theme",
        icon: "moon",
        title: `Use the ${name} theme`,
        run: () => theme.set(name),
      }),
    ),
  ];
}

export function Palette({ close }: { close: () => void }): VNode {
  const [typed, setTyped] = useState("");
  const [chosen, choose] = useState(0);
  const wanted = typed.toLowerCase().split(/\s+/);
  const found = useCommands()
    .filter(({ kind, title }) =>
      wanted.every((one) => `${kind} ${title}`.toLowerCase().includes(one)),
    )
    .slice(0, MOST_SHOWN);
  useEffect(() => {
    document.getElementById(`command-${chosen}`)?.scrollIntoView({ block: "nearest" });
  }, [chosen]);

  const run = (command: Command | undefined): void => {
    if (!command) return;
    close();
    command.run();
  };
  const onKey = (event: KeyboardEvent): void => {
    if (event.isComposing) return;
    if (event.key === "Enter") run(found[chosen]);
    else if (event.key === "ArrowDown") choose(Math.max(0, Math.min(chosen + 1, found.length - 1)));
    else if (event.key === "ArrowUp") choose(Math.max(0, chosen - 1));
    else return;
    event.preventDefault();
  };
  return (
    <Dialog title="Search" close={close}>
      <input
        {...VERBATIM}
        autofocus
        role="combobox"
        aria-label="Search"
        aria-expanded={found.length > 0}
        aria-controls="commands"
        aria-activedescendant={found[chosen] && `command-${chosen}`}
        placeholder="A screen, an item, a rule, a task or a card"
        onKeyDown={onKey}
        onInput={(event) => {
          setTyped(event.currentTarget.value);
          choose(0);
        }}
      />
      <div id="commands" role="listbox" aria-label="Results" hidden={found.length === 0}>
        {found.map((command, at) => (
          <button
            key={at}
            id={`command-${at}`}
            type="button"
            role="option"
            class="row"
            tabIndex={-1}
            aria-selected={at === chosen}
            onClick={() => run(command)}
            onPointerMove={() => choose(at)}
          >
            <Icon name={command.icon} />
            <span class="grow clipped">{command.title}</span>
            <small>{command.kind}</small>
          </button>
        ))}
      </div>
      {found.length === 0 && <p class="muted">Nothing matches.</p>}
    </Dialog>
  );
}
