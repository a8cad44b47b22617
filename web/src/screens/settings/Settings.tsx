import "./settings.css";
import type { VNode } from "preact";
import { link } from "../../state/route";
import { useControl } from "../../state/session";
import { Tabs } from "../../ui/Choices";
import { Pane } from "../../ui/Pane";
import { Connections } from "./Connections";
import { Devices } from "./Devices";
import { Health } from "./Health";
import { Limits } from "./Limits";
import { Projects } from "./Projects";
import { Runners } from "./Runners";
import { ThisDevice } from "./ThisDevice";

const OWN = { name: "this-device", title: "This device", View: ThisDevice };
export const TABS = [
  OWN,
  { name: "limits", title: "Limits", View: Limits },
  { name: "connections", title: "Connections", View: Connections },
  { name: "projects", title: "Projects", View: Projects },
  { name: "runners", title: "Runners", View: Runners },
  { name: "devices", title: "Devices", View: Devices },
  { name: "health", title: "Health", View: Health },
];

export function Settings({ path: [name] }: { path: string[] }): VNode {
  const hasControl = useControl();
  const current = TABS.find((tab) => hasControl && tab.name === name) ?? OWN;
  const tabs = TABS.map((tab) => ({
    title: tab.title,
    href: link("settings", tab.name),
    isCurrent: tab === current,
  }));
  return (
    <Pane title="Settings" toolbar={hasControl && <Tabs label="Settings" tabs={tabs} />}>
      <current.View />
    </Pane>
  );
}
