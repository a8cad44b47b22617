import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, type Json, queries, type SavedRule } from "../../api";
import { showToast } from "../../state/actions";
import { refresh, useQuery } from "../../state/queries";
import { useHasControl } from "../../state/session";
import { Section } from "../../ui/Pane";
import { Text } from "../../ui/Text";
import { useDraft } from "../../ui/useDraft";
import { textAt } from "../rules/document";
import { VersionConflict } from "../rules/Editor";
import { instructionsOf } from "./Instructions";
import { PlaybookForm } from "./PlaybookForm";
import { playbookPath, valueIn } from "./playbook";

export function EditPlaybook({ rule }: { rule: SavedRule }): VNode {
  const [draft, setDraft] = useDraft<{ document: Json; base: number }>(`playbook ${rule.id}`);
  const [resetCount, setResetCount] = useState(0);
  if (!useHasControl() || rule.file) return <ReadOnlyInstructions rule={rule.rule} />;
  const base = draft?.base ?? rule.version;
  const discard = (): void => {
    setDraft(undefined);
    setResetCount(resetCount + 1);
  };
  const save = async (text: string): Promise<void> => {
    const { version } = await api.saveRule(rule.id, text);
    // Refetch first, so that the old version does not flash when the draft is discarded.
    await refresh({ topics: ["rules"] });
    discard();
    showToast(`Saved as version ${version}.`);
  };
  return (
    <>
      <VersionConflict rule={rule} base={base} />
      <PlaybookForm
        key={`${base} ${resetCount}`}
        document={draft?.document ?? rule.rule}
        change={(document) => setDraft({ document, base })}
        save={draft && save}
        discard={draft && discard}
      />
    </>
  );
}

function ReadOnlyInstructions({ rule }: { rule: Json }): VNode {
  const templates = useQuery(queries.templates).data ?? [];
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
