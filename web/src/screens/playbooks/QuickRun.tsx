import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, type Json, reads } from "../../api";
import { useQuery } from "../../state/queries";
import { go, link } from "../../state/route";
import { FormDialog } from "../../ui/Dialog";
import { Field, type Fields } from "../../ui/Form";
import { RunnerSelect } from "../../ui/Runner";
import { Names } from "../../ui/Ticks";
import { Signals } from "./Signals";

export function QuickRun({ close }: { close: () => void }): VNode {
  const known = useQuery(reads.projects).data;
  const [projects, setProjects] = useState<string[]>([]);
  const [signals, setSignals] = useState<Json[]>([]);
  const start = async (fields: Fields): Promise<void> => {
    const [instructions, runner] = [fields("instructions"), fields("runner") || undefined];
    const run = await api.runOnce({ instructions, projects, signals, runner });
    go(link("reports", "of-run", run.id));
  };
  return (
    <FormDialog title="Quick run" submit="Run once" action={start} close={close}>
      <Field
        label="Instructions"
        name="instructions"
        rows={5}
        hint="It reads, reports and proposes. No rule is saved."
        required
        autofocus
      />
      <Names
        label="Projects that it reads"
        hint="With none ticked, it reads all of them."
        known={known}
        chosen={projects}
        choose={setProjects}
      />
      <Signals signals={signals} change={setSignals} />
      <RunnerSelect none="The default" />
    </FormDialog>
  );
}
