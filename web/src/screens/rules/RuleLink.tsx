import type { VNode } from "preact";
import { link } from "../../state/route";

const STEWARD_RULES = ["nightdesk.steward", "nightdesk.steward-task", "nightdesk.supervise"];

const BUILT_IN_TITLES: Record<string, string> = {
  "nightdesk.steward": "Steward plans",
  "nightdesk.steward-task": "Proposed by the Steward",
  "nightdesk.supervise": "Steward supervision",
  "nightdesk.quick": "Quick runs",
  "nightdesk.draft": "Drafts",
  "nightdesk.review": "Reviews",
};

export function builtInTitle(id: string): string {
  return BUILT_IN_TITLES[id] ?? "Started by you";
}

/** Built-in rules, such as the rule behind manually started tasks, have no page. */
export function isBuiltIn(id: string): boolean {
  return id.startsWith("nightdesk.");
}

export function RuleLink({ id }: { id: string | null | undefined }): VNode | null {
  if (id && STEWARD_RULES.includes(id)) return <a href={link("steward")}>The Steward</a>;
  return id && !isBuiltIn(id) ? <a href={link("rules", id)}>Rule {id}</a> : null;
}
