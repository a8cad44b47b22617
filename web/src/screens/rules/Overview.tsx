import type { VNode } from "preact";
import { api, type Json, reads, type SavedRule } from "../../api";
import { attempt, say } from "../../state/actions";
import { useQuery } from "../../state/queries";
import { go, link, redirect } from "../../state/route";
import { useControl } from "../../state/session";
import { Chart } from "../../ui/Bars";
import { DialogButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { Field } from "../../ui/Form";
import { spent } from "../../ui/format";
import { Notice, Warnings } from "../../ui/Notice";
import { Section } from "../../ui/Pane";
import { ProjectTag } from "../../ui/Project";
import { MODELS } from "../../ui/Runner";
import { SwitchRow } from "../../ui/Switch";
import { Ago } from "../../ui/Time";
import { lastDay } from "./activity";
import { RunNow } from "./controls";
import { landsInInbox, pretty, ruleTitle, stepTypes, textAt } from "./document";
import { InWords, NextFires } from "./InWords";
import { AUTHORS } from "./Versions";

interface RuleDialogProps {
  rule: SavedRule;
  close: () => void;
}

export function Overview({ rule }: { rule: SavedRule }): VNode {
  const activity = useQuery(reads.activity).data;
  const week = useQuery(reads.spend(7, rule.id)).data?.rules[0];
  const canChange = useControl() && !rule.file;
  return (
    <>
      <div class="meta">
        <ProjectTag name={textAt(rule.rule, "project")} />
        <span>{rule.id}</span>
        {week && spent(week) && <a href={link("spend")}>{spent(week)} in 7 days</a>}
        <span>
          Version {rule.version}, by {AUTHORS[rule.author]}, <Ago time={rule.updated} />
        </span>
      </div>
      {!rule.enabled && (
        <Notice>This rule is off{rule.off_reason ? `: ${rule.off_reason}` : "."}</Notice>
      )}
      {rule.file && <Notice>It comes from the file {rule.file}, and changes only there.</Notice>}
      <Warnings warnings={rule.warnings} />
      <div class="box">
        <InWords description={rule.description} />
      </div>
      <div class="row wrap">
        <RunNow rule={rule} />
        {canChange && (
          <>
            <DialogButton icon="spark" dialog={(close) => <AskAgent {...{ rule, close }} />}>
              Ask an agent
            </DialogButton>
            <span class="grow" />
            <DialogButton kind="quiet" dialog={(close) => <Delete {...{ rule, close }} />}>
              Delete
            </DialogButton>
          </>
        )}
      </div>
      <NextFires fires={rule.next_fires} />
      {activity && (
        <Section title="The last 24 hours">
          <Chart title="Runs by the hour" bars={lastDay(activity, rule.id)} />
        </Section>
      )}
      {canChange && stepTypes(rule.rule).includes("task.create") && <TaskOptions rule={rule} />}
    </>
  );
}

function TaskOptions({ rule }: { rule: SavedRule }): VNode {
  const change = (keys: Json): Promise<SavedRule> =>
    api.saveRule(rule.id, pretty({ ...rule.rule, ...keys }));
  const model = textAt(rule.rule, "model");
  const saveModel = async (typed: string): Promise<void> => {
    await change({ model: typed || undefined });
    say(typed ? `New runs will use ${typed}.` : "New runs will use the agent's own model.");
  };
  const isOn = landsInInbox(rule);
  return (
    <Section title="Its tasks">
      <div class="box stack">
        <SwitchRow
          label="Report to the Inbox"
          hint="Off, a task's last message shows only under Tasks."
          isOn={isOn}
          flip={() => change({ inboxOnDone: undefined, inbox_on_done: !isOn })}
        />
        <Field
          key={model}
          label="Model"
          name="model"
          kind="code"
          value={model}
          suggestions={MODELS}
          placeholder="The agent's own"
          hint="A short name like `sonnet`, or a model's full id."
          onCommit={(typed) => void attempt(() => saveModel(typed))}
        />
      </div>
    </Section>
  );
}

function AskAgent({ rule, close }: RuleDialogProps): VNode {
  return (
    <FormDialog
      title="Have an agent change this rule"
      submit="Start task"
      action={async (fields) => go(link("tasks", (await api.editRule(rule.id, fields("wish"))).id))}
      close={close}
    >
      <Field
        label="What should change?"
        name="wish"
        rows={4}
        hint="If its new version could do more, the rule goes off until you approve that."
        required
        autofocus
      />
    </FormDialog>
  );
}

function Delete({ rule, close }: RuleDialogProps): VNode {
  return (
    <FormDialog
      title={`Delete “${ruleTitle(rule)}”?`}
      submit="Delete"
      isDangerous
      action={() => api.deleteRule(rule.id).then(() => redirect(link("rules")))}
      close={close}
    >
      <p>Its open Inbox items are dismissed. Its runs and versions are kept.</p>
    </FormDialog>
  );
}
