import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Json, queries } from "../../api";
import { useQuery } from "../../state/queries";
import { NameCheckboxes } from "../../ui/Checkbox";
import { Field, Form, Problems } from "../../ui/Form";
import { Loaded } from "../../ui/Loaded";
import { Notice, Warnings } from "../../ui/Notice";
import { Section } from "../../ui/Pane";
import { ProjectSelect } from "../../ui/Project";
import { idFrom, prettyJson, textAt } from "../rules/document";
import { RuleDescription } from "../rules/RuleDescription";
import { useCheck } from "../rules/useCheck";
import { Instructions, instructionsOf } from "./Instructions";
import { PlaybookLimits } from "./PlaybookLimits";
import {
  bindField,
  earlierOutputs,
  listIn,
  type Path,
  playbookPath,
  type RuleSection,
  valueIn,
  withKeys,
} from "./playbook";
import { RewriteDialog } from "./RewriteDialog";
import { Signals } from "./Signals";
import { TriggerFields } from "./TriggerFields";

interface PlaybookFormProps {
  /** The whole rule. Fields read it only on mount, so give the form a new `key` to reset them. */
  document: Json;
  change: (document: Json) => void;
  isNew?: boolean;
  /** Undefined while there is nothing to save. */
  save?: (text: string) => Promise<void>;
  discard?: () => void;
}

export function PlaybookForm({ document, change, isNew, save, discard }: PlaybookFormProps): VNode {
  const templates = useQuery(queries.templates);
  const projects = useQuery(queries.projects).data;
  const [isRewriting, setRewriting] = useState(false);

  const sectionAt = (path: Path): RuleSection => ({
    keys: (valueIn(document, path) ?? {}) as Json,
    set: (keys) => change(withKeys(document, path, keys)),
  });
  const path = playbookPath(document) ?? [];
  const rule = sectionAt([]);
  const step = sectionAt(path);
  const generatedId = idFrom(textAt(document, "name") ?? "");
  const text = prettyJson({ id: generatedId, ...document });
  const check = useCheck(text)?.check;
  const project = textAt(document, "project");
  const hasInstructions = Boolean(step.keys.instructions ?? step.keys.template);

  return (
    <Loaded result={templates}>
      {(templates) => (
        <>
          <Form submit="Save" disabled={!save} action={async () => save?.(text)} cancel={discard}>
            <div class="fields">
              <Field label="Name" {...bindField(rule, "name")} required={isNew} />
              {isNew && (
                <Field
                  label="Id"
                  kind="code"
                  {...bindField(rule, "id")}
                  placeholder={generatedId}
                />
              )}
            </div>
            <TriggerFields
              rule={rule}
              trigger={sectionAt(["trigger"])}
              fires={check?.next_fires ?? []}
            />
            <Instructions {...{ step, templates }} rewrite={() => setRewriting(true)} />
            <Field
              label="Extra instructions"
              {...bindField(step, "extra")}
              rows={3}
              hint="Optional. These take priority over the instructions above, and do not modify the template."
            />
            {project && (
              <ProjectSelect value={project} onChange={(project) => rule.set({ project })} />
            )}
            <NameCheckboxes
              label="Projects to read"
              hint={`If none is selected, the playbook reads ${project ?? "all projects"}.`}
              available={projects}
              chosen={listIn(step.keys, ["projects"])}
              choose={(projects) => step.set({ projects })}
            />
            <Signals
              signals={listIn(step.keys, ["signals"])}
              outputs={earlierOutputs(document, path)}
              change={(signals) => step.set({ signals })}
            />
            <PlaybookLimits {...{ rule, step }} guardrails={sectionAt(["guardrails"])} />
            <div class="stack tight" aria-live="polite">
              {hasInstructions && check && check.problems.length > 0 && (
                <Notice tone="bad">
                  <Problems problems={check.problems} />
                </Notice>
              )}
              <Warnings warnings={check?.warnings ?? []} />
            </div>
            {check?.description && (
              <Section title="Rule summary">
                <div class="box">
                  <RuleDescription description={check.description} />
                </div>
              </Section>
            )}
          </Form>
          {/* Outside the form, so that submitting the dialog does not submit the form too. */}
          {isRewriting && (
            <RewriteDialog
              instructions={instructionsOf(step.keys, templates)}
              runner={textAt(document, "runner")}
              onApply={(instructions) => step.set({ instructions, template: undefined })}
              close={() => setRewriting(false)}
            />
          )}
        </>
      )}
    </Loaded>
  );
}
