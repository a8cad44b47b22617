import type { VNode } from "preact";
import { api, type Json, reads } from "../../api";
import { useQuery } from "../../state/queries";
import { go, link } from "../../state/route";
import { LinkButton } from "../../ui/Button";
import { Field, type Fields, Form } from "../../ui/Form";
import { Loaded } from "../../ui/Loaded";
import { Notice, Warnings } from "../../ui/Notice";
import { Pane } from "../../ui/Pane";
import { RunnerSelect } from "../../ui/Runner";
import { useDraft } from "../../ui/useDraft";
import { UnsavedPlaybook } from "../playbooks/NewPlaybook";
import { DraftProgress } from "./DraftProgress";
import { isPlaybook, pretty } from "./document";
import { Editor } from "./Editor";
import { saveNewRule } from "./saving";

/** A rule from a sentence. The address holds the draft, so that it outlasts a reload. */
export function Describe({ path: [id] }: { path: string[] }): VNode {
  return (
    <Pane title="Describe a rule" back={id ? link("describe") : link("rules")}>
      {id ? <Drafted key={id} id={Number(id)} /> : <Wish />}
    </Pane>
  );
}

function Wish(): VNode {
  const [wish, setWish] = useDraft<string>("wish");
  const start = async (fields: Fields): Promise<void> => {
    const runner = fields("runner") || undefined;
    go(link("describe", (await api.startDraft({ wish: fields("wish"), runner })).id));
  };
  return (
    <Form submit="Write a draft" action={start}>
      <Field
        label="What should the rule do?"
        name="wish"
        value={wish}
        onText={setWish}
        rows={4}
        placeholder="On Fridays at three, list the reviews that still wait for me."
        hint="A model writes a draft for you to read. Nothing is saved until you save it."
        required
      />
      <RunnerSelect none="The default" />
    </Form>
  );
}

function Drafted({ id }: { id: number }): VNode {
  return (
    <Loaded reading={useQuery(reads.draft(id))}>
      {(draft) =>
        draft.state === "done" && draft.rule ? (
          <Result id={id} rule={draft.rule} notes={draft.notes} />
        ) : (
          <>
            <DraftProgress draft={draft} />
            {draft.state !== "working" && (
              <div class="row">
                <LinkButton href={link("describe")}>Try again</LinkButton>
              </div>
            )}
          </>
        )
      }
    </Loaded>
  );
}

function Result({ id, rule, notes }: { id: number; rule: Json; notes: string[] }): VNode {
  const [text = pretty(rule), setText] = useDraft<string>(`draft ${id}`);
  return (
    <>
      <div class="stack tight">
        <Notice>A model wrote this draft. If you save it, it is off until you switch it on.</Notice>
        <Warnings warnings={notes} />
      </div>
      {isPlaybook(rule) ? (
        <UnsavedPlaybook name={`drafted playbook ${id}`} start={rule} />
      ) : (
        <Editor text={text} setText={setText} save={saveNewRule} />
      )}
    </>
  );
}
