import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, type SavedRule } from "../../api";
import { say } from "../../state/actions";
import { link } from "../../state/route";
import { useControl } from "../../state/session";
import { Badge } from "../../ui/Badge";
import { ActionButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { Field } from "../../ui/Form";
import { capitalized, words } from "../../ui/format";
import { Switch } from "../../ui/Switch";
import { ruleTitle } from "./document";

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

export function RunNow({
  rule,
  isCompact,
}: {
  rule: SavedRule;
  isCompact?: boolean;
}): VNode | null {
  const run = async (): Promise<void> => {
    const { id, outcome, about, message } = await api.runRule(rule.id);
    const parts = [capitalized(words(outcome)), about, message].filter(Boolean);
    say(parts.join(": "), { label: "Open", href: link("runs", id) });
  };
  if (!useControl()) return null;
  return isCompact ? (
    <ActionButton kind="quiet" icon="play" label={`Run now: ${ruleTitle(rule)}`} action={run} />
  ) : (
    <ActionButton icon="play" action={run}>
      Run now
    </ActionButton>
  );
}
