import type { VNode } from "preact";
import { api, type Json, reads, type SavedRule } from "../../api";
import { say } from "../../state/actions";
import { useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { useControl } from "../../state/session";
import { LinkButton } from "../../ui/Button";
import { Form, Problems, submitOnModEnter, VERBATIM } from "../../ui/Form";
import { Loaded } from "../../ui/Loaded";
import { Notice, Warnings } from "../../ui/Notice";
import { Pane, Section } from "../../ui/Pane";
import { useDraft } from "../../ui/useDraft";
import { pretty } from "./document";
import { InWords, NextFires } from "./InWords";
import { saveNewRule } from "./saving";
import { Trials } from "./Trials";
import { useCheck } from "./useCheck";

export function EditRule({ rule }: { rule: SavedRule }): VNode {
  const [draft, setDraft] = useDraft<{ text: string; base: number }>(`rule ${rule.id}`);
  if (!useControl() || rule.file) return <pre class="box">{pretty(rule.rule)}</pre>;
  const save = async (text: string): Promise<void> => {
    const { version } = await api.saveRule(rule.id, text);
    say(`Saved as version ${version}.`);
    setDraft(undefined);
  };
  return (
    <>
      <Overtaken rule={rule} base={draft?.base} />
      <Editor
        text={draft?.text ?? pretty(rule.rule)}
        setText={(text) => setDraft({ text, base: draft?.base ?? rule.version })}
        discard={draft && (() => setDraft(undefined))}
        save={draft && save}
      />
    </>
  );
}

/** `base` is the version at which the editing began. */
export function Overtaken({ rule, base }: { rule: SavedRule; base?: number }): VNode | null {
  if (base === undefined || base === rule.version) return null;
  return (
    <Notice tone="warn">
      The rule has changed since you began: saving replaces version {rule.version}.
    </Notice>
  );
}

function example(project: string | undefined): Json {
  return {
    id: "morning-check",
    name: "Propose a look at the build",
    project,
    trigger: { type: "cron.tick", schedule: "weekdays 08:30" },
    actions: [
      {
        type: "inbox.propose",
        title: "Look at the build?",
        actions: [{ type: "task.create", prompt: "Run the tests, and mend what fails." }],
      },
    ],
  };
}

export function NewRule(): VNode {
  const [draft, setDraft] = useDraft<string>("new rule");
  const projects = useQuery(reads.projects);
  const save = (text: string): Promise<void> => saveNewRule(text).then(() => setDraft(undefined));
  return (
    <Pane title="New rule" back={link("rules")}>
      <Loaded reading={projects}>
        {([first]) => (
          <>
            <div class="row wrap">
              <LinkButton icon="spark" href={link("describe")}>
                Describe it instead
              </LinkButton>
              <LinkButton href={link("new-playbook")}>New playbook</LinkButton>
            </div>
            <Editor text={draft ?? pretty(example(first?.name))} setText={setDraft} save={save} />
          </>
        )}
      </Loaded>
    </Pane>
  );
}

interface EditorProps {
  text: string;
  setText: (text: string) => void;
  discard?: () => void;
  /** None while there is nothing to save. */
  save?: (text: string) => Promise<void>;
}

export function Editor({ text, setText, discard, save }: EditorProps): VNode {
  const checked = useCheck(text);
  const check = checked?.check;
  const isBroken = check !== undefined && check.problems.length > 0;
  return (
    <>
      <Form
        submit="Save"
        disabled={!save || (isBroken && checked?.text === text)}
        action={async () => save?.(text)}
        cancel={discard}
      >
        <textarea
          {...VERBATIM}
          class="code"
          aria-label="The rule as JSON"
          aria-invalid={isBroken}
          rows={Math.min(text.split("\n").length + 2, 24)}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={submitOnModEnter}
        />
        <div class="stack tight" aria-live="polite">
          {checked?.error && <Notice tone="warn">Not checked: {checked.error.message}</Notice>}
          {check && (
            <Notice tone={isBroken ? "bad" : "good"}>
              {isBroken ? <Problems problems={check.problems} /> : "No problems found."}
            </Notice>
          )}
          <Warnings warnings={check?.warnings ?? []} />
        </div>
      </Form>
      {checked && check?.description && (
        <>
          <Section title="In plain words">
            <div class="box">
              <InWords description={check.description} />
            </div>
          </Section>
          <NextFires fires={check.next_fires} />
          {save && <Trials key={checked.text} rule={JSON.parse(checked.text)} />}
        </>
      )}
    </>
  );
}
