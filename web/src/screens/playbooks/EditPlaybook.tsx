import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, type Json, reads, type SavedRule } from "../../api";
import { say } from "../../state/actions";
import { refresh, useQuery } from "../../state/queries";
import { useControl } from "../../state/session";
import { Section } from "../../ui/Pane";
import { Text } from "../../ui/Text";
import { useDraft } from "../../ui/useDraft";
import { textAt } from "../rules/document";
import { Overtaken } from "../rules/Editor";
import { instructionsOf } from "./Instructions";
import { PlaybookForm } from "./PlaybookForm";
import { playbookPath, valueIn } from "./playbook";

export function EditPlaybook({ rule }: { rule: SavedRule }): VNode {
  const [draft, setDraft] = useDraft<{ document: Json; base: number }>(`playbook ${rule.id}`);
  const [starts, setStarts] = useState(0);
  if (!useControl() || rule.file) return <Orders rule={rule.rule} />;
  const base = draft?.base ?? rule.version;
  const discard = (): void => {
    setDraft(undefined);
    setStarts(starts + 1);
  };
  const save = async (text: string): Promise<void> => {
    const { version } = await api.saveRule(rule.id, text);
    // Or the old version would show for a moment.
    await refresh(["rules"]);
    discard();
    say(`Saved as version ${version}.`);
  };
  return (
    <>
      <Overtaken rule={rule} base={base} />
      <PlaybookForm
        key={`${base} ${starts}`}
        document={draft?.document ?? rule.rule}
        change={(document) => setDraft({ document, base })}
        save={draft && save}
        discard={draft && discard}
      />
    </>
  );
}

function Orders({ rule }: { rule: Json }): VNode {
  const templates = useQuery(reads.templates).data ?? [];
  const step = valueIn(rule, playbookPath(rule) ?? []) as Json;
  const extra = textAt(step, "extra");
  return (
    <>
      <Section title="Instructions">
        <Text text={instructionsOf(step, templates)} />
      </Section>
      {extra && (
        <Section title="Extra instructions">
          <Text text={extra} />
        </Section>
      )}
    </>
  );
}
