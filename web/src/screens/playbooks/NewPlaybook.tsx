import type { VNode } from "preact";
import { type Json, queries } from "../../api";
import { useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { Loaded } from "../../ui/Loaded";
import { Pane } from "../../ui/Pane";
import { useDraft } from "../../ui/useDraft";
import { saveNewRule } from "../rules/saving";
import { PlaybookForm } from "./PlaybookForm";

const BLANK_PLAYBOOK = {
  trigger: { type: "cron.tick", schedule: "weekdays 08:00" },
  actions: [{ type: "playbook" }],
};

export function NewPlaybook({ path: [template] }: { path: string[] }): VNode {
  const name = `new playbook ${template}`;
  return (
    <Pane title="New playbook" back={link("playbooks")}>
      <Loaded result={useQuery(queries.templates)}>
        {(templates) => (
          <UnsavedPlaybook
            key={name}
            name={name}
            start={
              templates.find((candidate) => candidate.name === template)?.rule ?? BLANK_PLAYBOOK
            }
          />
        )}
      </Loaded>
    </Pane>
  );
}

/** The form for a new playbook. Its unsaved input is kept as the draft `name`. */
export function UnsavedPlaybook({ name, start }: { name: string; start: Json }): VNode {
  const [document = start, change] = useDraft<Json>(name);
  const save = (text: string): Promise<void> => saveNewRule(text).then(() => change(undefined));
  return <PlaybookForm isNew {...{ document, change, save }} />;
}
