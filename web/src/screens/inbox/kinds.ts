import type { Item, ItemKind, Reason } from "../../api";
import type { Tone } from "../../ui/Badge";
import { capitalized } from "../../ui/format";
import type { IconName } from "../../ui/Icon";
import { visible } from "../../ui/Text";

interface Kind {
  name: string;
  group: string;
  icon: IconName;
  tone: Tone;
  /** The label of accepting, where that does something. */
  accept?: string;
  canDismissAll?: boolean;
}

/** In the order of the list. */
export const KINDS: Record<ItemKind, Kind> = {
  permission: {
    name: "Request",
    group: "Requests",
    icon: "key",
    tone: "warn",
    accept: "Allow once",
  },
  question: { name: "Question", group: "Questions", icon: "question", tone: "accent" },
  review: { name: "Review", group: "Reviews to rule on", icon: "panel", tone: "accent" },
  proposal: {
    name: "Proposal",
    group: "Proposals",
    icon: "spark",
    tone: "accent",
    accept: "Accept",
  },
  rule: {
    name: "Rule to approve",
    group: "Rules to approve",
    icon: "rules",
    tone: "accent",
    accept: "Switch on",
  },
  blocked: {
    name: "Blocked run",
    group: "Blocked runs",
    icon: "blocked",
    tone: "warn",
    accept: "Run it",
    canDismissAll: true,
  },
  failed: {
    name: "Failure",
    group: "Failures",
    icon: "alert",
    tone: "bad",
    accept: "Try again",
    canDismissAll: true,
  },
  report: {
    name: "Report",
    group: "Unread reports",
    icon: "report",
    tone: "accent",
    canDismissAll: true,
  },
  finished: {
    name: "Finished task",
    group: "Finished tasks",
    icon: "done",
    tone: "good",
    canDismissAll: true,
  },
  notice: { name: "Notice", group: "Notices", icon: "info", tone: "plain", canDismissAll: true },
};

const LIMITS: Reason[] = [
  "autonomy",
  "budget",
  "changes_unknown",
  "ci_changed",
  "cost_limit",
  "denied_path",
  "file_limit",
  "rule_off",
  "time_limit",
];

/** Its kind's words, unless this item needs others. */
export function kindOf({ kind, reason, task, host }: Item): Kind {
  if (kind === "failed" && reason && LIMITS.includes(reason)) {
    return { ...KINDS.failed, name: "Stopped at a limit", accept: "Let it go on" };
  }
  if (host) {
    return { ...KINDS.permission, accept: `Allow for this ${task ? "task" : "run"}` };
  }
  return kind === "permission" && !task ? { ...KINDS.permission, accept: "Allow" } : KINDS[kind];
}

export interface Group {
  kind: Kind;
  items: Item[];
}

export function grouped(items: Item[]): Group[] {
  const newestFirst = items.toSorted((a, b) => Date.parse(b.updated) - Date.parse(a.updated));
  return Object.entries(KINDS)
    .map(([name, kind]) => ({ kind, items: newestFirst.filter((item) => item.kind === name) }))
    .filter((group) => group.items.length > 0);
}

/** Without the "Blocked: " that a push needs, and that the group or the heading says here. */
export function titleOf({ kind, title: written }: Item): string {
  const title = visible(written);
  if (kind === "review") return title.replace(/^Decide: /, "");
  return kind === "blocked" || kind === "failed"
    ? title.replace(/^(Blocked|Failed|Stopped): /, "")
    : title;
}

export function isSnoozed({ snoozed_until, resolution }: Item): boolean {
  return !resolution && Date.parse(snoozed_until ?? "") > Date.now();
}

/** What became of it, in a word or three. */
export function outcomeOf(item: Item): string {
  if (!item.resolution) return isSnoozed(item) ? "Snoozed" : "Waits for you";
  if (item.proposal?.superseded_by) return "Superseded";
  return item.proposal && item.resolution === "done"
    ? "Done by hand"
    : capitalized(item.resolution);
}
