import type { VNode } from "preact";
import { useId, useRef } from "preact/hooks";
import type { Json, PlaybookTemplate } from "../../api";
import { Button } from "../../ui/Button";
import { Select, submitOnModEnter } from "../../ui/Form";
import { ruleTitle, textAt } from "../rules/document";
import type { Part } from "./playbook";

/** Its own, or those that its template stands for. */
export function instructionsOf(step: Json, templates: PlaybookTemplate[]): string {
  const stock = templates.find(({ name }) => name === step.template);
  return textAt(step, "instructions") ?? stock?.instructions ?? "";
}

interface InstructionsProps {
  step: Part;
  templates: PlaybookTemplate[];
  rewrite: () => void;
}

export function Instructions({ step, templates, rewrite }: InstructionsProps): VNode {
  const id = useId();
  const text = instructionsOf(step.keys, templates);
  const template = textAt(step.keys, "template");
  // So that a look at a template does not cost what was written.
  const own = useRef("");
  if (!template) own.current = text;

  const choose = (name: string): void =>
    step.set({ template: name, instructions: name ? undefined : own.current || text });
  const edit = (typed: string): void => {
    const same = templates.find(({ instructions }) => instructions === typed);
    step.set({ template: same?.name, instructions: same ? undefined : typed });
  };
  return (
    <>
      <Select
        label="Template"
        name="template"
        value={template ?? ""}
        options={[
          ["", "None: my own instructions"],
          ...templates.map((one): [string, string] => [one.name, ruleTitle(one)]),
        ]}
        onChange={choose}
      />
      <div class="field">
        <label for={id}>Instructions</label>
        <textarea
          id={id}
          aria-describedby={`${id}-hint`}
          rows={10}
          required
          value={text}
          onInput={(event) => edit(event.currentTarget.value)}
          onKeyDown={submitOnModEnter}
        />
        <div class="row">
          <small id={`${id}-hint`} class="grow">
            {template
              ? "They follow each upgrade, until you edit them."
              : "Each run starts afresh, so say it all."}
          </small>
          <Button icon="spark" disabled={!text.trim()} onClick={rewrite}>
            Have it rewritten
          </Button>
        </div>
      </div>
    </>
  );
}
