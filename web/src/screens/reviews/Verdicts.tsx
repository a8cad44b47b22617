import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, type Review, type Verdict } from "../../api";
import { say } from "../../state/actions";
import { DialogButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { Field, type Fields } from "../../ui/Form";
import { capitalized } from "../../ui/format";
import { ChoiceFields, type Choices } from "./ChoiceFields";

interface Wording {
  label: string;
  does: string;
  said: string;
  hotkey?: string;
}

const VERDICTS: Record<Verdict, Wording> = {
  approve: {
    label: "Approve",
    does: "The recommendation stands, and the run goes on with it.",
    said: "Approved.",
    hotkey: "A",
  },
  choose: {
    label: "Choose",
    does: "The run goes on with your choices, and with the recommendation for the rest.",
    said: "Decided.",
  },
  another_round: {
    label: "One more round",
    does: "The reviewers in conflict read each other's cases and your note, and answer again. You can ask this once.",
    said: "The second round has begun.",
  },
  revise: {
    label: "Revise",
    does: "Your note becomes part of the recommendation. The review goes on waiting for you.",
    said: "Noted. It still waits for your ruling.",
  },
  defer: {
    label: "Defer",
    does: "It leaves the Inbox until the next working morning.",
    said: "Deferred.",
    hotkey: "s",
  },
  abort: {
    label: "Abort",
    does: "Nothing is decided, and its run is cancelled.",
    said: "Aborted.",
    hotkey: "d",
  },
};

interface VerdictsProps {
  review: Review;
  moveOn?: () => void;
}

export function Verdicts({ review, moveOn }: VerdictsProps): VNode {
  const button = (verdict: Verdict, kind?: "primary" | "quiet"): VNode => (
    <DialogButton
      kind={kind}
      hotkey={VERDICTS[verdict].hotkey}
      dialog={(close) => <RulingDialog {...{ review, verdict, moveOn, close }} />}
    >
      {VERDICTS[verdict].label}
    </DialogButton>
  );
  const hasConflict = review.decisions.some(({ state }) => state === "open");
  return (
    <div class="answers">
      <div class="row wrap">
        {button("approve", hasConflict ? undefined : "primary")}
        {review.decisions.length > 0 && button("choose", hasConflict ? "primary" : undefined)}
        {review.can_take_another_round && button("another_round")}
      </div>
      <div class="row">
        {button("revise", "quiet")}
        {button("defer", "quiet")}
        {button("abort", "quiet")}
      </div>
    </div>
  );
}

function RulingDialog(props: VerdictsProps & { verdict: Verdict; close: () => void }): VNode {
  const { review, verdict, moveOn, close } = props;
  const { label, does, said } = VERDICTS[verdict];
  const [choices, setChoices] = useState<Choices>({});
  const rule = async (fields: Fields): Promise<void> => {
    await api.giveRuling(review.id, { verdict, choices, note: fields("note") || undefined });
    say(said);
    if (verdict !== "revise" && verdict !== "another_round") moveOn?.();
  };
  const needsNote = verdict === "revise";
  return (
    <FormDialog
      title={label}
      submit={verdict === "another_round" ? "Start the round" : label}
      isDangerous={verdict === "abort"}
      disabled={verdict === "choose" && Object.keys(choices).length === 0}
      action={rule}
      close={close}
    >
      <p>{does}</p>
      {verdict === "approve" && (
        <ul class="stack tight">
          {review.decisions.map(
            ({ name, options: [first] }) =>
              first && (
                <li key={name}>
                  {capitalized(name)}: <strong>{first.option}</strong>
                </li>
              ),
          )}
        </ul>
      )}
      {verdict === "choose" && (
        <ChoiceFields decisions={review.decisions} choices={choices} change={setChoices} />
      )}
      <Field
        label={needsNote ? "What must change?" : "Note"}
        name="note"
        rows={2}
        hint={needsNote ? undefined : "Optional."}
        required={needsNote}
      />
    </FormDialog>
  );
}
