import type { VNode } from "preact";
import { useId, useRef } from "preact/hooks";
import type { Json, PlaybookTemplate } from "../../api";
import { Button } from "../../ui/Button";
import { Select, submitOnModEnter } from "../../ui/Form";
import { ruleTitle, textAt } from "../rules/document";
import type { RuleSection } from "./playbook";

/** Returns the step's instructions, or those of its template. */
export function instructionsOf(step: Json, templates: PlaybookTemplate[]): string {
  const template = templates.find(({ name }) => name === step.template);
  return textAt(step, "instructions") ?? template?.instructions ?? "";
}

interface InstructionsProps {
  step: RuleSection;
  templates: PlaybookTemplate[];
  rewrite: () => void;
}

export function Instructions({ step, templates, rewrite }: InstructionsProps): VNode {
  const id = useId();
  const text = instructionsOf(step.keys, templates);
  const template = textAt(step.keys, "template");
  // Remember the user's own text, so that previewing a template does not lose it.
  const customText = useRef("");
  if (!template) customText.current = text;

  const choose = (name: string): void =>
    step.set({ template: name, instructions: name ? undefined : customText.current || text });
  const edit = (newText: string): void => {
    const matchingTemplate = templates.find(({ instructions }) => instructions === newText);
    step.set({
      template: matchingTemplate?.name,
      instructions: matchingTemplate ? undefined : newText,
    });
  };
  return (
    <>
      <Select
        label="Template"
        name="template"
        value={template ?? ""}
        options={[
          ["", "None (custom instructions)"],
          ...templates.map((option): [string, string] => [option.name, ruleTitle(option)]),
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
              ? "Template instructions are updated with Nightdesk until you edit them."
              : "Each run starts a new conversation, so include all the context it needs."}
          </small>
          <Button icon="spark" disabled={!text.trim()} onClick={rewrite}>
            Rewrite with an agent
          </Button>
        </div>
      </div>
    </>
  );
}
