import type { VNode } from "preact";
import { link } from "../../state/route";

const STEWARDS = ["nightdesk.steward", "nightdesk.steward-task", "nightdesk.supervise"];

const BUILT_IN: Record<string, string> = {
  "nightdesk.steward": "The Steward's plans",
  "nightdesk.steward-task": "Proposed by the Steward",
  "nightdesk.supervise": "The Steward's supervision",
  "nightdesk.quick": "Quick runs",
  "nightdesk.draft": "Drafts",
  "nightdesk.review": "Reviews",
};

export function builtInTitle(id: string): string {
  return BUILT_IN[id] ?? "Started by you";
}

/** Nightdesk's own rules, such as the one behind a task started by hand, have no page. */
export function isBuiltIn(id: string): boolean {
  return id.startsWith("nightdesk.");
}

export function RuleLink({ id }: { id: string | null | undefined }): VNode | null {
  if (id && STEWARDS.includes(id)) return <a href={link("steward")}>The Steward</a>;
  return id && !isBuiltIn(id) ? <a href={link("rules", id)}>Rule {id}</a> : null;
}
