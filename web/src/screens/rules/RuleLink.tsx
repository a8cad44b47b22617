import type { VNode } from "preact";
import { link } from "../../state/route";

/** Nightdesk's own rules, such as the one behind a task started by hand, have no page. */
export function isBuiltIn(id: string): boolean {
  return id.startsWith("nightdesk.");
}

export function RuleLink({ id }: { id: string | null | undefined }): VNode | null {
  return id && !isBuiltIn(id) ? <a href={link("rules", id)}>Rule {id}</a> : null;
}
