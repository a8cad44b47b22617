import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { api, type Json, type RuleCheck, reads, type SavedRule } from "../../api";
import { asError } from "../../api/errors";
import { say } from "../../state/actions";
import { useQuery } from "../../state/queries";
import { link, redirect } from "../../state/route";
import { useControl } from "../../state/session";
import { Form, Problems, submitOnModEnter, VERBATIM } from "../../ui/Form";
import { Loaded } from "../../ui/Loaded";
import { Notice, Warnings } from "../../ui/Notice";
import { Pane, Section } from "../../ui/Pane";
import { useDraft } from "../../ui/useDraft";
import { pretty, textAt } from "./document";
import { InWords, NextFires } from "./InWords";
import { ruleExists } from "./Starters";
import { Trials } from "./Trials";

/** How long the typing has to rest before the rule is checked. */
const PAUSE = 300;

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
      {draft && draft.base !== rule.version && (
        <Notice tone="warn">
          The rule has changed since you began: saving replaces version {rule.version}.
        </Notice>
      )}
      <Editor
        text={draft?.text ?? pretty(rule.rule)}
        setText={(text) => setDraft({ text, base: draft?.base ?? rule.version })}
        discard={draft && (() => setDraft(undefined))}
        save={draft && save}
      />
    </>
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
  const hasControl = useControl();
  const save = async (text: string): Promise<void> => {
    const id = textAt(JSON.parse(text), "id") ?? "";
    if (await ruleExists(id))
      throw new Error(`there is a rule \`${id}\`: give this one another id.`);
    await api.saveRule(id, text);
    say("Saved. It is off until you switch it on.");
    setDraft(undefined);
    redirect(link("rules", id));
  };
  return (
    <Pane title="New rule" back={link("rules")}>
      {hasControl ? (
        <Loaded reading={projects}>
          {([first]) => (
            <Editor text={draft ?? pretty(example(first?.name))} setText={setDraft} save={save} />
          )}
        </Loaded>
      ) : (
        <Notice>This device may only look.</Notice>
      )}
    </Pane>
  );
}

interface Checked {
  text: string;
  check?: RuleCheck;
  error?: Error;
}

function useCheck(text: string): Checked | undefined {
  const [checked, setChecked] = useState<Checked>();
  useEffect(() => {
    let isNewest = true;
    const timer = setTimeout(async () => {
      const result = await api.checkRule(text).then(
        (check) => ({ text, check }),
        (thrown: unknown) => ({ text, error: asError(thrown) }),
      );
      if (isNewest) setChecked(result);
    }, PAUSE);
    return () => {
      isNewest = false;
      clearTimeout(timer);
    };
  }, [text]);
  return checked;
}

interface EditorProps {
  text: string;
  setText: (text: string) => void;
  discard?: () => void;
  /** None while there is nothing to save. */
  save?: (text: string) => Promise<void>;
}

function Editor({ text, setText, discard, save }: EditorProps): VNode {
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
