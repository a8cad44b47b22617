import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { Fire, Json } from "../../api";
import { Field, Select } from "../../ui/Form";
import { moment } from "../../ui/format";
import { Tick } from "../../ui/Ticks";
import { textAt } from "../rules/document";
import { bound, type Part } from "./playbook";

const SCHEDULE = "cron.tick";

const TITLES: Record<string, string> = {
  [SCHEDULE]: "On a schedule",
  manual: "Only when I run it",
};

export function When({
  rule,
  trigger,
  fires,
}: {
  rule: Part;
  trigger: Part;
  fires: Fire[];
}): VNode {
  const type = textAt(trigger.keys, "type") ?? "";
  // Each trigger as it last was, so that choosing it again brings its keys back.
  const triggers = useRef<Record<string, Json>>({
    [SCHEDULE]: { type: SCHEDULE, schedule: "weekdays 08:00" },
    manual: { type: "manual" },
  }).current;
  triggers[type] = trigger.keys;
  const next = fires[0] ? ` Next: ${moment(fires[0].time)}.` : "";
  return (
    <>
      <div class="fields">
        <Select
          label="When"
          name="when"
          value={type}
          options={Object.keys(triggers).map((one) => [one, TITLES[one] ?? `On ${one}`])}
          onChange={(chosen) => rule.set({ trigger: triggers[chosen] })}
        />
        {type === SCHEDULE && (
          <Field
            label="Schedule"
            kind="code"
            {...bound(trigger, "schedule")}
            hint={`Like \`daily 03:00\` or \`every 30 minutes\`.${next}`}
            required
          />
        )}
      </div>
      {type === SCHEDULE && (
        <details class="more-fields">
          <summary>Time zone and missed times</summary>
          <Field
            label="Time zone"
            kind="code"
            {...bound(trigger, "timezone")}
            placeholder="As in the settings"
          />
          <Tick
            label="Run once for times that were missed"
            isOn={trigger.keys.catch_up !== false}
            onChange={(isOn) => trigger.set({ catch_up: isOn ? undefined : false })}
          />
        </details>
      )}
    </>
  );
}
