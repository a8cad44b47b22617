import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Json, reads } from "../../api";
import { useQuery } from "../../state/queries";
import { Field, Form, Problems } from "../../ui/Form";
import { Loaded } from "../../ui/Loaded";
import { Notice, Warnings } from "../../ui/Notice";
import { Section } from "../../ui/Pane";
import { ProjectSelect } from "../../ui/Project";
import { Names } from "../../ui/Ticks";
import { idFrom, pretty, textAt } from "../rules/document";
import { InWords } from "../rules/InWords";
import { useCheck } from "../rules/useCheck";
import { Bounds } from "./Bounds";
import { Instructions, instructionsOf } from "./Instructions";
import {
  bound,
  earlierOutputs,
  listIn,
  type Part,
  type Path,
  playbookPath,
  valueIn,
  withKeys,
} from "./playbook";
import { RewriteDialog } from "./RewriteDialog";
import { Signals } from "./Signals";
import { When } from "./When";

interface PlaybookFormProps {
  /** The whole rule. Its fields read it only at first: give the form a new `key` to start again. */
  document: Json;
  change: (document: Json) => void;
  isNew?: boolean;
  /** None while there is nothing to save. */
  save?: (text: string) => Promise<void>;
  discard?: () => void;
}

export function PlaybookForm({ document, change, isNew, save, discard }: PlaybookFormProps): VNode {
  const templates = useQuery(reads.templates);
  const projects = useQuery(reads.projects).data;
  const [isRewriting, setRewriting] = useState(false);

  const part = (path: Path): Part => ({
    keys: (valueIn(document, path) ?? {}) as Json,
    set: (keys) => change(withKeys(document, path, keys)),
  });
  const path = playbookPath(document) ?? [];
  const [rule, step] = [part([]), part(path)];
  const madeId = idFrom(textAt(document, "name") ?? "");
  const text = pretty({ id: madeId, ...document });
  const check = useCheck(text)?.check;
  const project = textAt(document, "project");
  const hasOrders = Boolean(step.keys.instructions ?? step.keys.template);

  return (
    <Loaded reading={templates}>
      {(templates) => (
        <>
          <Form submit="Save" disabled={!save} action={async () => save?.(text)} cancel={discard}>
            <div class="fields">
              <Field label="Name" {...bound(rule, "name")} required={isNew} />
              {isNew && (
                <Field label="Id" kind="code" {...bound(rule, "id")} placeholder={madeId} />
              )}
            </div>
            <When rule={rule} trigger={part(["trigger"])} fires={check?.next_fires ?? []} />
            <Instructions {...{ step, templates }} rewrite={() => setRewriting(true)} />
            <Field
              label="Extra instructions"
              {...bound(step, "extra")}
              rows={3}
              hint="Optional. Where the two differ, these win. They leave a template as it is."
            />
            {project && (
              <ProjectSelect value={project} onChange={(project) => rule.set({ project })} />
            )}
            <Names
              label="Projects that it reads"
              hint={`With none ticked, it reads ${project ?? "all of them"}.`}
              known={projects}
              chosen={listIn(step.keys, ["projects"])}
              choose={(projects) => step.set({ projects })}
            />
            <Signals
              signals={listIn(step.keys, ["signals"])}
              outputs={earlierOutputs(document, path)}
              change={(signals) => step.set({ signals })}
            />
            <Bounds {...{ rule, step }} guardrails={part(["guardrails"])} />
            <div class="stack tight" aria-live="polite">
              {hasOrders && check && check.problems.length > 0 && (
                <Notice tone="bad">
                  <Problems problems={check.problems} />
                </Notice>
              )}
              <Warnings warnings={check?.warnings ?? []} />
            </div>
            {check?.description && (
              <Section title="The whole rule, in plain words">
                <div class="box">
                  <InWords description={check.description} />
                </div>
              </Section>
            )}
          </Form>
          {/* Outside the form, which would be sent along with the dialog's own. */}
          {isRewriting && (
            <RewriteDialog
              instructions={instructionsOf(step.keys, templates)}
              runner={textAt(document, "runner")}
              use={(instructions) => step.set({ instructions, template: undefined })}
              close={() => setRewriting(false)}
            />
          )}
        </>
      )}
    </Loaded>
  );
}
