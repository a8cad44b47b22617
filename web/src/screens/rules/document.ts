// Accessors for a rule's document, which the API types only as a JSON object.

import type { Json, SavedRule } from "../../api";

export function textAt(document: Json, key: string): string | undefined {
  const value = document[key];
  return typeof value === "string" ? value : undefined;
}

export function ruleTitle({ rule }: Pick<SavedRule, "rule">): string {
  return textAt(rule, "name") ?? textAt(rule, "id") ?? "";
}

export function prettyJson(document: Json): string {
  return JSON.stringify(document, null, 2);
}

/** Returns the type of each step, including steps nested in a proposal. */
export function stepTypes(document: Json): string[] {
  const steps: Json[] = Array.isArray(document.actions) ? document.actions : [];
  return steps.flatMap((step) => [textAt(step, "type") ?? "", ...stepTypes(step)]);
}

export function isPlaybook(document: Json): boolean {
  return stepTypes(document).includes("playbook");
}

/** Returns a rule id derived from a name. */
export function idFrom(name: string): string {
  const words = name
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return words?.slice(0, 6).join("-") ?? "playbook";
}

export function triggerOf({ rule }: Pick<SavedRule, "rule">): string {
  const trigger = (rule.trigger ?? {}) as Json;
  return textAt(trigger, "schedule") ?? textAt(trigger, "type") ?? "";
}

export function reportsToInbox({ rule }: SavedRule): boolean {
  return (rule.inbox_on_done ?? rule.inboxOnDone) !== false;
}
