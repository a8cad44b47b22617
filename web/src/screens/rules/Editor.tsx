import type { VNode } from "preact";
import { api, type SavedRule } from "../../api";
import { showToast } from "../../state/actions";
import { useHasControl } from "../../state/session";
import { Form, NO_AUTOCORRECT, Problems, submitOnModEnter } from "../../ui/Form";
import { Notice, Warnings } from "../../ui/Notice";
import { Section } from "../../ui/Pane";
import { useDraft } from "../../ui/useDraft";
import { DryRuns } from "./DryRuns";
import { prettyJson } from "./document";
import { NextRunTimes, RuleDescription } from "./RuleDescription";
import { useCheck } from "./useCheck";

export function EditRule({ rule }: { rule: SavedRule }): VNode {
  const [draft, setDraft] = useDraft<{ text: string; base: number }>(`rule ${rule.id}`);
  if (!useHasControl() || rule.file) return <pre class="box">{prettyJson(rule.rule)}</pre>;
  const save = async (text: string): Promise<void> => {
    const { version } = await api.saveRule(rule.id, text);
    showToast(`Saved as version ${version}.`);
    setDraft(undefined);
  };
  return (
    <>
      <VersionConflict rule={rule} base={draft?.base} />
      <Editor
        text={draft?.text ?? prettyJson(rule.rule)}
        setText={(text) => setDraft({ text, base: draft?.base ?? rule.version })}
        discard={draft && (() => setDraft(undefined))}
        save={draft && save}
      />
    </>
  );
}

/** Warns if the rule has changed since `base`, the version at which editing started. */
export function VersionConflict({ rule, base }: { rule: SavedRule; base?: number }): VNode | null {
  if (base === undefined || base === rule.version) return null;
  return (
    <Notice tone="warn">
      This rule changed while you were editing. Saving will replace version {rule.version}.
    </Notice>
  );
}

interface EditorProps {
  text: string;
  setText: (text: string) => void;
  discard?: () => void;
  /** Undefined while there is nothing to save. */
  save?: (text: string) => Promise<void>;
}

export function Editor({ text, setText, discard, save }: EditorProps): VNode {
  const checked = useCheck(text);
  const check = checked?.check;
  const isInvalid = check !== undefined && check.problems.length > 0;
  return (
    <>
      <Form
        submit="Save"
        disabled={!save || (isInvalid && checked?.text === text)}
        action={async () => save?.(text)}
        cancel={discard}
      >
        <textarea
          {...NO_AUTOCORRECT}
          class="code"
          aria-label="Rule JSON"
          aria-invalid={isInvalid}
          rows={Math.min(text.split("\n").length + 2, 24)}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={submitOnModEnter}
        />
        <div class="stack tight" aria-live="polite">
          {checked?.error && (
            <Notice tone="warn">Could not check the rule: {checked.error.message}</Notice>
          )}
          {check && (
            <Notice tone={isInvalid ? "bad" : "good"}>
              {isInvalid ? <Problems problems={check.problems} /> : "No problems found."}
            </Notice>
          )}
          <Warnings warnings={check?.warnings ?? []} />
        </div>
      </Form>
      {checked && check?.description && (
        <>
          <Section title="Rule summary">
            <div class="box">
              <RuleDescription description={check.description} />
            </div>
          </Section>
          <NextRunTimes fires={check.next_fires} />
          {save && <DryRuns key={checked.text} rule={JSON.parse(checked.text)} />}
        </>
      )}
    </>
  );
}
