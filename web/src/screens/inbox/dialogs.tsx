import type { VNode } from "preact";
import { type Accept, api, type Item } from "../../api";
import { say } from "../../state/actions";
import { ActionButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { Field } from "../../ui/Form";
import { capitalized } from "../../ui/format";
import { Text } from "../../ui/Text";
import { useOpenedWith } from "../../ui/useOpenedWith";

const REASONS = ["Handled already", "Bad timing", "Not worth doing", "Based on a mistake"];

interface AcceptProps {
  item: Item;
  accept: (request: Accept) => Promise<void>;
  close: () => void;
}

export function AnswerDialog({ item, accept, close }: AcceptProps): VNode {
  return (
    <FormDialog
      title={item.title}
      submit="Send answer"
      action={(fields) => accept({ answer: fields("answer") })}
      close={close}
    >
      {item.body !== item.title && <Text text={item.body} />}
      <Field label="Your answer" name="answer" rows={3} required autofocus />
    </FormDialog>
  );
}

export function BriefDialog({ accept, close, ...live }: AcceptProps & { runs?: number[] }): VNode {
  const { item, runs } = useOpenedWith(live);
  return (
    <FormDialog
      title="Edit the brief"
      submit="Accept and start"
      close={close}
      action={(fields) =>
        accept({
          runs,
          brief: fields("brief") === item.brief?.trim() ? undefined : fields("brief"),
          note: fields("note") || undefined,
        })
      }
    >
      <Field label="Brief" name="brief" value={item.brief} rows={8} required autofocus />
      <Field
        label="Note"
        name="note"
        rows={2}
        hint="Optional. The agent reads it after the brief."
      />
    </FormDialog>
  );
}

interface DoneProps {
  markDone: (note?: string) => Promise<void>;
  close: () => void;
}

export function DoneDialog({ markDone, close }: DoneProps): VNode {
  return (
    <FormDialog
      title="Done by hand"
      submit="Mark as done"
      action={(fields) => markDone(fields("note") || undefined)}
      close={close}
    >
      <Field
        label="What did you do?"
        name="note"
        hint="Optional. Nothing is run, and the proposal counts as a good one."
        autofocus
      />
    </FormDialog>
  );
}

export function BetterDialog({ item, close }: { item: Item; close: () => void }): VNode {
  const ask = async (note: string): Promise<void> =>
    say(`${capitalized((await api.askForBetter(item.id, note)).message)}.`);
  return (
    <FormDialog
      title="Ask for a better one"
      submit="Ask"
      action={(fields) => ask(fields("note"))}
      close={close}
    >
      <Field
        label="What should be different?"
        name="note"
        value={item.proposal?.note}
        rows={4}
        hint="Its playbook runs again. This one stays until that replaces or withdraws it."
        required
        autofocus
      />
    </FormDialog>
  );
}

interface DismissProps {
  item: Item;
  dismiss: (reason?: string) => Promise<void>;
  close: () => void;
}

export function DismissDialog({ item, dismiss, close }: DismissProps): VNode {
  const denies = item.kind === "permission";
  const fate = item.proposal
    ? "The model reads it before it proposes again."
    : "It is kept with the item.";
  return (
    <FormDialog
      title={denies ? "Deny this request" : item.proposal ? "Why dismiss it?" : "Dismiss this item"}
      submit={denies ? "Deny" : "Dismiss"}
      action={(fields) => dismiss(fields("reason") || undefined)}
      close={close}
    >
      {item.count > 1 && <p>None of its {item.count} runs will start.</p>}
      {item.kind === "question" && <p>The run that asks will be cancelled.</p>}
      {!denies && (
        <div class="reasons">
          {REASONS.map((reason) => (
            <ActionButton key={reason} action={() => dismiss(reason).then(close)}>
              {reason}
            </ActionButton>
          ))}
        </div>
      )}
      <Field
        label={denies ? "Reason" : "Another reason"}
        name="reason"
        hint={denies ? "Optional. The agent reads it." : `Optional. ${fate}`}
        autofocus={matchMedia("(pointer: fine)").matches}
      />
    </FormDialog>
  );
}
