import type { VNode } from "preact";
import { api, reads, type StewardFile, type StewardFileName } from "../../api";
import { say } from "../../state/actions";
import { refresh, useFreshQuery } from "../../state/queries";
import { useControl } from "../../state/session";
import { Form, submitOnModEnter } from "../../ui/Form";
import { capitalized } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";
import { useDraft } from "../../ui/useDraft";

const ABOUT: Record<StewardFileName, string> = {
  instructions:
    "Your standing orders. Each plan reads them first, and they count for more than the board, the tickets and its memory.",
  memory: "What the Steward has noted for later plans. Correct it, or empty it to start afresh.",
};

export function FileEditor({ name }: { name: StewardFileName }): VNode {
  const hasControl = useControl();
  return (
    <>
      <p class="muted">{ABOUT[name]}</p>
      <Loaded reading={useFreshQuery(reads.stewardFile(name))}>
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
    // Or the old text would show for a moment.
    await refresh(["steward"]);
    setDraft(undefined);
    say("Saved. The next plan reads it.");
  };
  return (
    <Form
      submit="Save"
      action={save}
      disabled={!draft}
      cancel={draft && (() => setDraft(undefined))}
    >
      {draft && draft.base !== file.text && draft.text !== file.text && (
        <Notice tone="warn">It has changed since you began: saving replaces that.</Notice>
      )}
      <div class="field">
        <textarea
          aria-label={capitalized(name)}
          placeholder={
            name === "instructions" ? "Customers' bugs come before all else." : undefined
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
