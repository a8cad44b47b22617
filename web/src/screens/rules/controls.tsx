import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, type Json, reads, type SavedRule } from "../../api";
import { say } from "../../state/actions";
import { useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { useControl } from "../../state/session";
import { Badge } from "../../ui/Badge";
import { ActionButton, DialogButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { Field, type Fields } from "../../ui/Form";
import { capitalized, words } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Switch } from "../../ui/Switch";
import { ruleTitle, textAt } from "./document";
import { InWords } from "./InWords";

export function RuleSwitch({ rule }: { rule: SavedRule }): VNode {
  const [asksWhy, setAsksWhy] = useState(false);
  const { id, enabled, version } = rule;
  if (!useControl())
    return <Badge tone={enabled ? "good" : "plain"}>{enabled ? "On" : "Off"}</Badge>;
  return (
    <>
      <Switch
        label={ruleTitle(rule)}
        isOn={enabled}
        flip={async () => (enabled ? setAsksWhy(true) : api.enableRule(id, version))}
      />
      {asksWhy && (
        <FormDialog
          title={`Switch off “${ruleTitle(rule)}”`}
          submit="Switch off"
          action={(fields) => api.disableRule(id, fields("reason") || undefined)}
          close={() => setAsksWhy(false)}
        >
          <Field
            label="Reason"
            name="reason"
            hint="Optional. It stays with the rule until you switch that on again."
            autofocus
          />
        </FormDialog>
      )}
    </>
  );
}

async function runNow(rule: SavedRule, data?: Json): Promise<void> {
  const { id, outcome, about, message } = await api.runRule(rule.id, data);
  const parts = [capitalized(words(outcome)), about, message].filter(Boolean);
  say(parts.join(": "), { label: "Open", href: link("runs", id) });
}

/** The type of its events, unless the daemon can make one up. */
function typeToFillIn({ rule }: SavedRule): string | undefined {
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
  if (!useControl()) return null;
  const look = isCompact
    ? ({ kind: "quiet", label: `Run now: ${ruleTitle(rule)}` } as const)
    : { children: "Run now" };
  return rule.enabled && !typeToFillIn(rule) ? (
    <ActionButton {...look} icon="play" action={() => runNow(rule)} />
  ) : (
    <DialogButton {...look} icon="play" dialog={(close) => <RunDialog {...{ rule, close }} />} />
  );
}

/** A rule that is off may be an agent's that nobody has read, so it is shown first. */
function RunDialog({ rule, close }: { rule: SavedRule; close: () => void }): VNode {
  const type = typeToFillIn(rule);
  const run = async (fields: Fields): Promise<void> =>
    runNow(rule, type ? JSON.parse(fields("data") || "{}") : undefined);
  return (
    <FormDialog title={`Run “${ruleTitle(rule)}” once`} submit="Run" action={run} close={close}>
      {!rule.enabled && <InWords description={rule.description} />}
      {type && <EventData type={type} />}
    </FormDialog>
  );
}

function EventData({ type }: { type: string }): VNode {
  return (
    <Loaded reading={useQuery(reads.newestEvent(type))}>
      {({ items: [newest] }) => (
        <Field
          label="The event's data"
          name="data"
          kind="code"
          rows={8}
          value={JSON.stringify(newest?.data ?? {}, null, 2)}
          hint="As JSON. It starts as that of the newest event of this type."
        />
      )}
    </Loaded>
  );
}
