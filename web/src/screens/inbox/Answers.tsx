import type { VNode } from "preact";
import { type Accept, api, type Item } from "../../api";
import { say } from "../../state/actions";
import { link } from "../../state/route";
import { ActionButton, DialogButton, LinkButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { moment } from "../../ui/format";
import { AnswerDialog, BetterDialog, BriefDialog, DismissDialog, DoneDialog } from "./dialogs";
import type { Fold } from "./FoldedRuns";
import { isSnoozed, kindOf } from "./kinds";
import { ProposalButton } from "./ProposalButton";

interface AnswersProps {
  item: Item;
  fold?: Fold;
  /** Called once the item has left the list. */
  moveOn?: () => void;
  hasKeys?: boolean;
}

/** Every way to answer an open item. */
export function Answers({ item, fold, moveOn, hasKeys }: AnswersProps): VNode {
  const { id, kind, options, proposal } = item;
  const key = (hotkey: string): string | undefined => (hasKeys ? hotkey : undefined);
  const runs = fold?.chosen ?? item.runs;
  const holdsRuns = (kind === "blocked" || kind === "failed") && runs.length > 0;

  const accept = async (request: Accept): Promise<void> => {
    const { started, resolution } = await api.accept(id, {
      runs: holdsRuns ? runs : undefined,
      ...request,
    });
    const [only] = started.length === 1 ? started : [];
    const follow = only === undefined ? undefined : { label: "Follow", href: link("runs", only) };
    say(started.length > 1 ? `Accepted ${started.length} runs.` : "Accepted.", follow);
    if (resolution) moveOn?.();
  };
  const left = (how: string): void => {
    say(how);
    moveOn?.();
  };
  const snooze = (): Promise<void> =>
    api
      .snooze(id)
      .then(({ snoozed_until }) => left(`Snoozed until ${moment(snoozed_until ?? "")}.`));
  const markDone = (note?: string): Promise<void> =>
    api.markDone(id, note).then(() => left("Marked as done."));
  const dismiss = (reason?: string): Promise<void> =>
    api.dismiss(id, reason).then(() => left(kind === "permission" ? "Denied." : "Dismissed."));

  const asks = item.needs_answer;
  const label = fold ? `Run ${runs.length} selected` : kindOf(item).accept;
  const isHeldUp = kind === "question" || kind === "permission";
  const isInformation = kind === "finished" || kind === "notice";
  return (
    <div class="answers">
      <div class="row wrap">
        {options.map((answer) => (
          <ActionButton key={answer} kind="primary" action={() => accept({ answer })}>
            {answer}
          </ActionButton>
        ))}
        {asks && (options.length === 0 || kind === "permission") && (
          <DialogButton
            kind={options.length === 0 ? "primary" : undefined}
            hotkey={key("A")}
            dialog={(close) => <AnswerDialog {...{ item, accept, close }} />}
          >
            Write an answer
          </DialogButton>
        )}
        {proposal && <ProposalButton {...{ item, proposal, accept, markDone }} hotkey={key("A")} />}
        {!asks && !proposal && label && (
          <ActionButton
            kind="primary"
            hotkey={key("A")}
            disabled={fold && runs.length === 0}
            action={() => accept({})}
          >
            {label}
          </ActionButton>
        )}
        {item.always && (
          <ActionButton action={() => accept({ always: true })}>
            Always in this project
          </ActionButton>
        )}
        {!asks && typeof item.brief === "string" && runs.length <= 1 && holdsOldest(item, fold) && (
          <DialogButton
            hotkey={key("b")}
            dialog={(close) => (
              <BriefDialog {...{ item, accept, close }} runs={holdsRuns ? runs : undefined} />
            )}
          >
            Edit brief
          </DialogButton>
        )}
        {proposal?.can_ask_for_better && (
          <DialogButton dialog={(close) => <BetterDialog {...{ item, close }} />}>
            Ask for a better one
          </DialogButton>
        )}
        {isInformation && item.task && (
          <LinkButton kind="primary" href={link("tasks", item.task)}>
            Open task
          </LinkButton>
        )}
      </div>
      <div class="row">
        {item.decision && kind !== "permission" && !isSnoozed(item) && (
          <ActionButton kind="quiet" icon="clock" hotkey={key("s")} action={snooze}>
            Snooze
          </ActionButton>
        )}
        {fold && (
          <DialogButton
            kind="quiet"
            icon="check"
            hotkey={key("e")}
            dialog={(close) => (
              <FormDialog
                title="Mark as done"
                submit="Mark all as done"
                action={() => markDone()}
                close={close}
              >
                <p>None of its {item.count} runs will start, whichever are ticked.</p>
              </FormDialog>
            )}
          >
            Done
          </DialogButton>
        )}
        {proposal && proposal.button !== "none" && (
          <DialogButton
            kind="quiet"
            icon="check"
            hotkey={key("e")}
            dialog={(close) => <DoneDialog {...{ markDone, close }} />}
          >
            Done by hand
          </DialogButton>
        )}
        {!fold && !proposal && !isHeldUp && kind !== "rule" && (
          <ActionButton kind="quiet" icon="check" hotkey={key("e")} action={() => markDone()}>
            Done
          </ActionButton>
        )}
        {isInformation ? (
          <ActionButton kind="quiet" icon="close" hotkey={key("d")} action={() => dismiss()}>
            Dismiss
          </ActionButton>
        ) : (
          <DialogButton
            kind="quiet"
            icon="close"
            hotkey={key("d")}
            dialog={(close) => <DismissDialog {...{ item, dismiss, close }} />}
          >
            {kind === "permission" ? "Deny" : "Dismiss"}
          </DialogButton>
        )}
      </div>
    </div>
  );
}

/** An item's brief is that of its oldest run. */
function holdsOldest(item: Item, fold: Fold | undefined): boolean {
  return !fold || fold.chosen[0] === item.runs[0];
}
