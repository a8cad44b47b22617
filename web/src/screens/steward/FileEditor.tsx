import type { VNode } from "preact";
import { api, queries, type StewardFile, type StewardFileName } from "../../api";
import { showToast } from "../../state/actions";
import { refresh, useFreshQuery } from "../../state/queries";
import { useHasControl } from "../../state/session";
import { Form, submitOnModEnter } from "../../ui/Form";
import { capitalize } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";
import { useDraft } from "../../ui/useDraft";

const DESCRIPTIONS: Record<StewardFileName, string> = {
  instructions:
    "Your instructions for every plan. They take priority over the board, tickets and the Steward's memory.",
  memory: "The Steward's notes for future plans. You can edit or clear them.",
};

export function FileEditor({ name }: { name: StewardFileName }): VNode {
  const hasControl = useHasControl();
  return (
    <>
      <p class="muted">{DESCRIPTIONS[name]}</p>
      <Loaded result={useFreshQuery(queries.stewardFile(name))}>
        {(file) =>
          hasControl ? (
            <Editor name={name} file={file} />
          ) : (
            <pre class="box">{file.text || "Nothing yet."}</pre>
          )
        }
      </Loaded>
    </>
  );
}

function Editor({ name, file }: { name: StewardFileName; file: StewardFile }): VNode {
  const [draft, setDraft] = useDraft<{ text: string; base: string }>(`steward ${name}`);
  const text = draft?.text ?? file.text;
  const save = async (): Promise<void> => {
    await api.saveStewardFile(name, text);
    // Refetch first, so that the old text does not flash when the draft is discarded.
    await refresh({ topics: ["steward"] });
    setDraft(undefined);
    showToast("Saved. The next plan will use it.");
  };
  return (
    <Form
      submit="Save"
      action={save}
      disabled={!draft}
      cancel={draft && (() => setDraft(undefined))}
    >
      {draft && draft.base !== file.text && draft.text !== file.text && (
        <Notice tone="warn">
          This file changed while you were editing. Saving will overwrite those changes.
        </Notice>
      )}
      <div class="field">
        <textarea
          aria-label={capitalize(name)}
          placeholder={
            name === "instructions" ? "Bugs reported by customers have top priority." : undefined
          }
          rows={14}
          value={text}
          onInput={({ currentTarget }) =>
            setDraft({ text: currentTarget.value, base: draft?.base ?? file.text })
          }
          onKeyDown={submitOnModEnter}
        />
        <small>{file.path}</small>
      </div>
    </Form>
  );
}
