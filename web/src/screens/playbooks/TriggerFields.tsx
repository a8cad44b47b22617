import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { Fire, Json } from "../../api";
import { Checkbox } from "../../ui/Checkbox";
import { Field, Select } from "../../ui/Form";
import { formatDateTime } from "../../ui/format";
import { textAt } from "../rules/document";
import { bindField, type RuleSection } from "./playbook";

const SCHEDULE = "cron.tick";

const TRIGGER_LABELS: Record<string, string> = {
  [SCHEDULE]: "On a schedule",
  manual: "Manually",
};

export function TriggerFields({
  rule,
  trigger,
  fires,
}: {
  rule: RuleSection;
  trigger: RuleSection;
  fires: Fire[];
}): VNode {
  const type = textAt(trigger.keys, "type") ?? "";
  // Remember each trigger's keys, so that they are restored when it is selected again.
  const triggers = useRef<Record<string, Json>>({
    [SCHEDULE]: { type: SCHEDULE, schedule: "weekdays 08:00" },
    manual: { type: "manual" },
  }).current;
  triggers[type] = trigger.keys;
  const next = fires[0] ? ` Next: ${formatDateTime(fires[0].time)}.` : "";
  return (
    <>
      <div class="fields">
        <Select
          label="When"
          name="when"
          value={type}
          options={Object.keys(triggers).map((triggerType) => [
            triggerType,
            TRIGGER_LABELS[triggerType] ?? `On ${triggerType}`,
          ])}
          onChange={(chosen) => rule.set({ trigger: triggers[chosen] })}
        />
        {type === SCHEDULE && (
          <Field
            label="Schedule"
            kind="code"
            {...bindField(trigger, "schedule")}
            hint={`For example, \`daily 03:00\` or \`every 30 minutes\`.${next}`}
            required
          />
        )}
      </div>
      {type === SCHEDULE && (
        <details class="more-fields">
          <summary>Time zone and missed runs</summary>
          <Field
            label="Time zone"
            kind="code"
            {...bindField(trigger, "timezone")}
            placeholder="Default from settings"
          />
          <Checkbox
            label="Run once to catch up after missed runs"
            isOn={trigger.keys.catch_up !== false}
            onChange={(isOn) => trigger.set({ catch_up: isOn ? undefined : false })}
          />
        </details>
      )}
    </>
  );
}
