import type { VNode } from "preact";
import { reads } from "../../api";
import { useFreshQuery, useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { useControl } from "../../state/session";
import { Tabs } from "../../ui/Choices";
import { Loaded } from "../../ui/Loaded";
import { Pane } from "../../ui/Pane";
import { FileEditor } from "./FileEditor";
import { PlanPage, Plans } from "./Plans";
import { PlanOrCancel } from "./Standing";
import { StewardSettings } from "./StewardSettings";

const PLANS = { name: "plans", title: "Plans", View: Plans };
const TABS = [
  PLANS,
  { name: "briefing", title: "Briefing", View: BriefingNow },
  { name: "instructions", title: "Instructions", View: () => <FileEditor name="instructions" /> },
  { name: "memory", title: "Memory", View: () => <FileEditor name="memory" /> },
  { name: "settings", title: "Settings", View: StewardSettings },
];

export function Steward({ path: [name, id] }: { path: string[] }): VNode {
  const hasControl = useControl();
  const steward = useQuery(reads.steward).data;
  if (name === "plans" && id) return <PlanPage key={id} id={Number(id)} />;
  const shown = TABS.filter((tab) => hasControl || tab.name !== "settings");
  const current = shown.find((tab) => tab.name === name) ?? PLANS;
  const tabs = shown.map((tab) => ({
    title: tab.title,
    href: link("steward", tab.name),
    isCurrent: tab === current,
  }));
  return (
    <Pane
      title="Steward"
      back={link("inbox")}
      actions={steward && <PlanOrCancel steward={steward} />}
      toolbar={<Tabs label="Steward" tabs={tabs} />}
    >
      <current.View />
    </Pane>
  );
}

function BriefingNow(): VNode {
  return (
    <>
      <p class="muted">This is what a plan would read now. Looking at it starts no model.</p>
      <Loaded reading={useFreshQuery(reads.briefing)}>
        {({ text }) => <pre class="box">{text}</pre>}
      </Loaded>
    </>
  );
}
