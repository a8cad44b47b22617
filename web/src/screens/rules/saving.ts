import { api } from "../../api";
import { isNotFound } from "../../api/errors";
import { showToast } from "../../state/actions";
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

/** Saves a new rule and opens its page. Throws if the id is already in use. */
export async function saveNewRule(text: string): Promise<void> {
  const id = textAt(JSON.parse(text), "id") ?? "";
  if (await ruleExists(id))
    throw new Error(`the rule \`${id}\` already exists. Choose another id.`);
  await api.saveRule(id, text);
  showNewRule(id);
}

export function showNewRule(id: string): void {
  showToast("Saved. The rule stays off until you turn it on.");
  redirect(link("rules", id));
}
