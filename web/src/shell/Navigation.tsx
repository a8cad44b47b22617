import type { VNode } from "preact";
import { modifierKey } from "../state/device";
import { link } from "../state/route";
import { Icon } from "../ui/Icon";
import { overlay } from "./keys";
import { SCREENS } from "./screens";

/** Tabs at the bottom of a phone, a rail at the side of a desktop. */
export function Navigation({ current, decisions }: { current: string; decisions: number }): VNode {
  return (
    <nav class="navigation" aria-label="Main">
      <div class="brand rail-only">
        <img src="/icon.svg" alt="" width="22" height="22" />
        Nightdesk
      </div>
      <button type="button" class="rail-only" onClick={() => overlay.set("palette")}>
        <Icon name="search" />
        <span class="grow">Search</span>
        <kbd>{modifierKey}K</kbd>
      </button>
      {SCREENS.filter((screen) => !screen.under).map(({ name, title, icon }) => (
        <a key={name} href={link(name)} aria-current={name === current ? "page" : undefined}>
          <Icon name={icon} />
          <span>{title}</span>
          {name === "inbox" && decisions > 0 && (
            <span class="count">
              {decisions}
              <span class="unseen"> to decide</span>
            </span>
          )}
        </a>
      ))}
      <button type="button" class="rail-only last" onClick={() => overlay.set("keys")}>
        <Icon name="question" />
        Keyboard
      </button>
    </nav>
  );
}
