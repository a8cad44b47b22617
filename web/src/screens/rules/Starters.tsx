import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, queries, type SavedRule, type Starter } from "../../api";
import { showToast } from "../../state/actions";
import { useList, useQuery } from "../../state/queries";
import { FormDialog } from "../../ui/Dialog";
import type { Fields } from "../../ui/Form";
import { pluralize } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { ProjectSelect } from "../../ui/Project";
import { prettyJson, ruleTitle, textAt } from "./document";
import { RuleDescription } from "./RuleDescription";
import { ruleExists } from "./saving";

const idOf = (starter: Starter): string => textAt(starter.rule, "id") ?? starter.name;

export function Starters({ close }: { close: () => void }): VNode {
  const [selectedProject, setProject] = useState<string>();
  const projects = useQuery(queries.projects).data ?? [];
  const result = useQuery(queries.starters(selectedProject ?? projects[0]?.name));
  const saved = new Set(useList(queries.rules).data?.map((rule) => rule.id));

  const add = async (fields: Fields): Promise<void> => {
    const offered = result.data ?? [];
    const companions = offered.flatMap((starter) =>
      fields(starter.name) ? starter.companions : [],
    );
    const selected = offered.filter(({ name }) => fields(name) || companions.includes(name));
    if (selected.length === 0) throw new Error("select at least one rule.");
    const added: SavedRule[] = [];
    for (const starter of selected) {
      // Keep an existing rule, because the user may have edited it.
      if (await ruleExists(idOf(starter))) continue;
      added.push(await api.saveRule(idOf(starter), prettyJson(starter.rule)));
    }
    // Enable the rules only after all are saved, so that a failure to enable one does not keep its
    // companions from being added.
    for (const { id, version } of added) await api.enableRule(id, version);
    showToast(`Turned on ${pluralize(added.length, "new rule")}.`);
  };
  return (
    <FormDialog title="Starter rules" submit="Add and turn on" action={add} close={close}>
      {projects.length > 0 && <ProjectSelect onChange={setProject} />}
      <Loaded result={result}>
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
                  <RuleDescription description={starter.description} />
                  {starter.companions.length > 0 && (
                    <small>Also adds {starter.companions.join(" and ")}.</small>
                  )}
                </details>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
      <small>Only new tickets trigger these rules. Tickets that already match are ignored.</small>
    </FormDialog>
  );
}
