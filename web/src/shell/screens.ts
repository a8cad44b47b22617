// Every screen. The router, the navigation, the palette and the keys all read this list.

import type { VNode } from "preact";
import { Board } from "../screens/board/Board";
import { Inbox } from "../screens/inbox/Inbox";
import { NewPlaybook } from "../screens/playbooks/NewPlaybook";
import { Playbooks } from "../screens/playbooks/Playbooks";
import { Reports } from "../screens/playbooks/Reports";
import { Reviews } from "../screens/reviews/Reviews";
import { Describe } from "../screens/rules/Describe";
import { NewRule } from "../screens/rules/NewRule";
import { Rules } from "../screens/rules/Rules";
import { Runs } from "../screens/runs/Runs";
import { Settings } from "../screens/settings/Settings";
import { Spend } from "../screens/spend/Spend";
import { Steward } from "../screens/steward/Steward";
import { Tasks } from "../screens/tasks/Tasks";
import type { IconName } from "../ui/Icon";

interface Screen {
  /** The first part of its address. `path` is the rest. */
  name: string;
  title: string;
  icon: IconName;
  View: (props: { path: string[] }) => VNode;
  /** Pressed after `g`. */
  key?: string;
  /** For a screen with no tab of its own: the tab that it belongs to. */
  under?: string;
  needsControl?: boolean;
}

export const SCREENS: Screen[] = [
  { name: "inbox", title: "Inbox", icon: "inbox", View: Inbox, key: "i" },
  { name: "board", title: "Board", icon: "board", View: Board, key: "b" },
  { name: "rules", title: "Rules", icon: "rules", View: Rules, key: "r" },
  { name: "tasks", title: "Tasks", icon: "tasks", View: Tasks, key: "t" },
  { name: "settings", title: "Settings", icon: "settings", View: Settings, key: "s" },
  { name: "steward", title: "Steward", icon: "steward", View: Steward, key: "p", under: "inbox" },
  {
    name: "playbooks",
    title: "Playbooks",
    icon: "spark",
    View: Playbooks,
    key: "l",
    under: "rules",
  },
  { name: "reports", title: "Reports", icon: "report", View: Reports, under: "rules" },
  { name: "reviews", title: "Reviews", icon: "panel", View: Reviews, key: "v", under: "rules" },
  { name: "runs", title: "History", icon: "clock", View: Runs, key: "h", under: "rules" },
  { name: "spend", title: "Spend", icon: "clock", View: Spend, under: "rules" },
  {
    name: "new-rule",
    title: "New rule",
    icon: "plus",
    View: NewRule,
    under: "rules",
    needsControl: true,
  },
  {
    name: "new-playbook",
    title: "New playbook",
    icon: "plus",
    View: NewPlaybook,
    under: "rules",
    needsControl: true,
  },
  {
    name: "describe",
    title: "Describe a rule",
    icon: "spark",
    View: Describe,
    under: "rules",
    needsControl: true,
  },
];
