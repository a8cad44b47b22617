import type { VNode } from "preact";
import { api, type SavedRule } from "../../api";
import { say } from "../../state/actions";
import { useControl } from "../../state/session";
import { Form, Problems, submitOnModEnter, VERBATIM } from "../../ui/Form";
import { Notice, Warnings } from "../../ui/Notice";
import { Section } from "../../ui/Pane";
import { useDraft } from "../../ui/useDraft";
import { pretty } from "./document";
import { InWords, NextFires } from "./InWords";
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
