import { api } from "../../api";
import { isNotFound } from "../../api/errors";
import { say } from "../../state/actions";
import { link, redirect } from "../../state/route";
import { textAt } from "./document";

export async function ruleExists(id: string): Promise<boolean> {
  try {
    await api.findRule(id);
    return true;
  } catch (error) {
    if (isNotFound(error)) return false;
    throw error;
  }
}

/** Never in place of a rule with the same id. Then it shows the rule. */
export async function saveNewRule(text: string): Promise<void> {
  const id = textAt(JSON.parse(text), "id") ?? "";
  if (await ruleExists(id)) throw new Error(`there is a rule \`${id}\`: give this one another id.`);
  await api.saveRule(id, text);
  showNewRule(id);
}

export function showNewRule(id: string): void {
  say("Saved. It is off until you switch it on.");
  redirect(link("rules", id));
}
