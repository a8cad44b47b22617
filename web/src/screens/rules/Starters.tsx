import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, reads, type SavedRule, type Starter } from "../../api";
import { say } from "../../state/actions";
import { useList, useQuery } from "../../state/queries";
import { FormDialog } from "../../ui/Dialog";
import type { Fields } from "../../ui/Form";
import { count } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { ProjectSelect } from "../../ui/Project";
import { pretty, ruleTitle, textAt } from "./document";
import { InWords } from "./InWords";
import { ruleExists } from "./saving";

const idOf = (starter: Starter): string => textAt(starter.rule, "id") ?? starter.name;

export function Starters({ close }: { close: () => void }): VNode {
  const [chosen, setProject] = useState<string>();
  const projects = useQuery(reads.projects).data ?? [];
  const reading = useQuery(reads.starters(chosen ?? projects[0]?.name));
  const saved = new Set(useList(reads.rules).data?.map((rule) => rule.id));

  const add = async (fields: Fields): Promise<void> => {
    const all = reading.data ?? [];
    const companions = all.flatMap((starter) => (fields(starter.name) ? starter.companions : []));
    const ticked = all.filter(({ name }) => fields(name) || companions.includes(name));
    if (ticked.length === 0) throw new Error("tick at least one rule.");
    const added: SavedRule[] = [];
    for (const starter of ticked) {
      // One that is there already may hold the person's changes.
      if (await ruleExists(idOf(starter))) continue;
      added.push(await api.saveRule(idOf(starter), pretty(starter.rule)));
    }
    // Only now, so that one which cannot go on yet does not keep its companions from the list.
    for (const { id, version } of added) await api.enableRule(id, version);
    say(`Switched on ${count(added.length, "new rule")}.`);
  };
  return (
    <FormDialog title="Starter rules" submit="Add and switch on" action={add} close={close}>
      {projects.length > 0 && <ProjectSelect onChange={setProject} />}
      <Loaded reading={reading}>
        {(starters) => (
          <ul class="rows">
            {starters.map((starter) => (
              <li key={idOf(starter)} class="starter">
                <label class="row">
                  <input type="checkbox" name={starter.name} disabled={saved.has(idOf(starter))} />
                  <span class="grow strong">{ruleTitle(starter)}</span>
                  {saved.has(idOf(starter)) && <small>Added</small>}
                </label>
                <details>
                  <summary>What it does</summary>
                  <InWords description={starter.description} />
                  {starter.companions.length > 0 && (
                    <small>It comes with {starter.companions.join(" and ")}.</small>
                  )}
                </details>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
      <small>Tickets that already match start nothing. Only new ones do.</small>
    </FormDialog>
  );
}
