import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, type Json, queries, type SavedRule } from "../../api";
import { showToast } from "../../state/actions";
import { useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { useHasControl } from "../../state/session";
import { Badge } from "../../ui/Badge";
import { ActionButton, DialogButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { Field, type Fields } from "../../ui/Form";
import { capitalize, humanize } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Switch } from "../../ui/Switch";
import { ruleTitle, textAt } from "./document";
import { RuleDescription } from "./RuleDescription";

export function RuleSwitch({ rule }: { rule: SavedRule }): VNode {
  const [isConfirming, setConfirming] = useState(false);
  const { id, enabled, version } = rule;
  if (!useHasControl())
    return <Badge tone={enabled ? "good" : "plain"}>{enabled ? "On" : "Off"}</Badge>;
  return (
    <>
      <Switch
        label={ruleTitle(rule)}
        isOn={enabled}
        toggle={async () => (enabled ? setConfirming(true) : api.enableRule(id, version))}
      />
      {isConfirming && (
        <FormDialog
          title={`Turn off “${ruleTitle(rule)}”`}
          submit="Turn off"
          action={(fields) => api.disableRule(id, fields("reason") || undefined)}
          close={() => setConfirming(false)}
        >
          <Field
            label="Reason"
            name="reason"
            hint="Optional. Shown with the rule until you turn it on again."
            autofocus
          />
        </FormDialog>
      )}
    </>
  );
}

async function runNow(rule: SavedRule, data?: Json): Promise<void> {
  const { id, outcome, about, message } = await api.runRule(rule.id, data);
  const parts = [capitalize(humanize(outcome)), about, message].filter(Boolean);
  showToast(parts.join(": "), { label: "Open", href: link("runs", id) });
}

/** Returns the trigger's event type if a manual run needs event data from the user. */
function eventTypeNeedingData({ rule }: SavedRule): string | undefined {
  const type = textAt(rule.trigger as Json, "type");
  return /^(custom\.|slack\.|webhook)/.test(type ?? "") ? type : undefined;
}

export function RunNow({
  rule,
  isCompact,
}: {
  rule: SavedRule;
  isCompact?: boolean;
}): VNode | null {
  if (!useHasControl()) return null;
  const appearance = isCompact
    ? ({ kind: "quiet", label: `Run now: ${ruleTitle(rule)}` } as const)
    : { children: "Run now" };
  return rule.enabled && !eventTypeNeedingData(rule) ? (
    <ActionButton {...appearance} icon="play" action={() => runNow(rule)} />
  ) : (
    <DialogButton
      {...appearance}
      icon="play"
      dialog={(close) => <RunDialog {...{ rule, close }} />}
    />
  );
}

/** Shows a disabled rule's description first, because an agent may have written it unreviewed. */
function RunDialog({ rule, close }: { rule: SavedRule; close: () => void }): VNode {
  const type = eventTypeNeedingData(rule);
  const run = async (fields: Fields): Promise<void> =>
    runNow(rule, type ? JSON.parse(fields("data") || "{}") : undefined);
  return (
    <FormDialog title={`Run “${ruleTitle(rule)}” once`} submit="Run" action={run} close={close}>
      {!rule.enabled && <RuleDescription description={rule.description} />}
      {type && <EventData type={type} />}
    </FormDialog>
  );
}

function EventData({ type }: { type: string }): VNode {
  return (
    <Loaded result={useQuery(queries.newestEvent(type))}>
      {({ items: [newest] }) => (
        <Field
          label="Event data"
          name="data"
          kind="code"
          rows={8}
          value={JSON.stringify(newest?.data ?? {}, null, 2)}
          hint="JSON, prefilled from the most recent event of this type."
        />
      )}
    </Loaded>
  );
}
