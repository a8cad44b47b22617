// Reading a rule as it was written, which the API types only as an object.

import type { Json, SavedRule } from "../../api";

export function textAt(document: Json, key: string): string | undefined {
  const value = document[key];
  return typeof value === "string" ? value : undefined;
}

export function ruleTitle({ rule }: Pick<SavedRule, "rule">): string {
  return textAt(rule, "name") ?? textAt(rule, "id") ?? "";
}

export function pretty(document: Json): string {
  return JSON.stringify(document, null, 2);
}

/** The type of each step, those inside a proposal too. */
export function stepTypes(document: Json): string[] {
  const steps: Json[] = Array.isArray(document.actions) ? document.actions : [];
  return steps.flatMap((step) => [textAt(step, "type") ?? "", ...stepTypes(step)]);
}

export function isPlaybook(document: Json): boolean {
  return stepTypes(document).includes("playbook");
}

/** An id made from a name. */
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

export function landsInInbox({ rule }: SavedRule): boolean {
  return (rule.inbox_on_done ?? rule.inboxOnDone) !== false;
}
