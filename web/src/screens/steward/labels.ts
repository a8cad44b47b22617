import type { Plan, PlanCause, Steward } from "../../api";
import { formatCost, formatDuration, pluralize } from "../../ui/format";

export const CAUSE_LABELS: Record<PlanCause, string> = {
  person: "Requested by you",
  schedule: "Scheduled",
  rule: "Requested by a rule",
};

/** Returns a text such as "7 min · 46 turns · $1.23". */
export function planStats(plan: Plan): string {
  const { minutes, turns } = plan;
  const time = typeof minutes === "number" && formatDuration(minutes * 60_000);
  return [time, turns > 0 && pluralize(turns, "turn"), formatCost(plan)]
    .filter(Boolean)
    .join(" · ");
}

export function isBusy({ state }: Steward): boolean {
  return state === "planning" || state === "supervising";
}
