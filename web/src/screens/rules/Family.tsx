import type { VNode } from "preact";
import { link } from "../../state/route";
import { Tabs } from "../../ui/Choices";
import { capitalized } from "../../ui/format";

const NAMES = ["rules", "playbooks", "reports", "reviews"] as const;

/** The screens that share the Rules tab, since a phone has room for five. */
export function Family({ current }: { current: (typeof NAMES)[number] }): VNode {
  const tabs = NAMES.map((name) => ({
    title: capitalized(name),
    href: link(name),
    isCurrent: name === current,
  }));
  return <Tabs label="Rules and their work" tabs={tabs} />;
}
