import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, type Report } from "../../api";
import { link } from "../../state/route";
import { DialogButton, LinkButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { Field, type Fields } from "../../ui/Form";
import { Tick } from "../../ui/Ticks";
import { idFrom } from "../rules/document";
import { showNewRule } from "../rules/saving";

interface ReportDialogProps {
  id: number;
  close: () => void;
}

export function ReportActions({ report }: { report: Report }): VNode {
  const { id, task, quick, takes_feedback } = report;
  return (
    <div class="answers">
      <div class="row wrap">
        <DialogButton
          disabled={!takes_feedback}
          dialog={(close) => <FeedbackDialog {...{ id, close }} />}
        >
          Correct it
        </DialogButton>
        {takes_feedback && <LinkButton href={link("tasks", task)}>Talk to it</LinkButton>}
        {quick && (
          <DialogButton dialog={(close) => <SaveDialog {...{ id, close }} />}>
            Save as a rule
          </DialogButton>
        )}
      </div>
    </div>
  );
}

function FeedbackDialog({ id, close }: ReportDialogProps): VNode {
  const [may_remove, setMayRemove] = useState(false);
  return (
    <FormDialog
      title="Correct this report"
      submit="Send feedback"
      action={(fields) => api.giveFeedback(id, { note: fields("note"), may_remove })}
      close={close}
    >
      <Field
        label="What did it get wrong?"
        name="note"
        rows={4}
        hint="The agent that wrote it checks again, and hands in a new version."
        required
        autofocus
      />
      <Tick
        label="It may remove proposals"
        hint="For this one turn. Otherwise it can only add to them."
        isOn={may_remove}
        onChange={setMayRemove}
      />
    </FormDialog>
  );
}

function SaveDialog({ id, close }: ReportDialogProps): VNode {
  const [name, setName] = useState("");
  const save = async (fields: Fields): Promise<void> => {
    const rule = { id: fields("id") || idFrom(name), name: fields("name") };
    showNewRule((await api.saveAsRule(id, rule)).id);
  };
  return (
    <FormDialog title="Save as a rule" submit="Save" action={save} close={close}>
      <Field label="Name" name="name" onText={setName} required autofocus />
      <Field label="Id" name="id" kind="code" placeholder={idFrom(name)} />
      <small>
        It gets this run's instructions, projects and signals. It is off, with no schedule.
      </small>
    </FormDialog>
  );
}
