import type { Plan, PlanCause, Steward } from "../../api";
import { count, length, spent } from "../../ui/format";

export const CAUSES: Record<PlanCause, string> = {
  person: "You asked for it",
  schedule: "On schedule",
  rule: "A rule asked for it",
};

/** Like "7 min · 46 turns · $1.23". */
export function effortOf(plan: Plan): string {
  const { minutes, turns } = plan;
  const time = typeof minutes === "number" && length(minutes * 60_000);
  return [time, turns > 0 && count(turns, "turn"), spent(plan)].filter(Boolean).join(" · ");
}

export function isAtWork({ state }: Steward): boolean {
  return state === "planning" || state === "supervising";
}
