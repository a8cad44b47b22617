import type { VNode } from "preact";
import { api, reads, type Settings } from "../../api";
import { say } from "../../state/actions";
import { useQuery } from "../../state/queries";
import { Field, type Fields, Form, Select } from "../../ui/Form";
import { Loaded } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";
import { SwitchRow } from "../../ui/Switch";
import { Prose } from "../../ui/Text";
import { changesTo, type Setting, textAt, valueAt } from "./config";

const LIMITS: Setting[] = [
  {
    name: "limits.tasks_per_day",
    label: "Tasks in a day",
    hint: "For all rules together. 0 is no limit.",
    kind: "number",
  },
  {
    name: "limits.daily_budget_usd",
    label: "Dollars in a day",
    hint: "By the agents' estimates. Past it, only you start work. 0 is no limit.",
    kind: "number",
    step: 0.01,
  },
  {
    name: "limits.max_working_agents",
    label: "Agents at once",
    hint: "Further tasks queue.",
    kind: "number",
    min: 1,
  },
  {
    name: "limits.review_limit",
    label: "Unread results",
    hint: "With this many finished tasks in the Inbox, new ones are blocked. 0 is no limit.",
    kind: "number",
  },
  {
    name: "limits.permission_timeout",
    label: "An agent waits for you for",
    hint: "Like `30m`. Its request is then denied, and it carries on.",
    kind: "code",
  },
  {
    name: "limits.stall_timeout",
    label: "A silent agent is stopped after",
    hint: "Like `15m`. Longer than your slowest command.",
    kind: "code",
  },
  {
    name: "proposal_days",
    label: "Days until a proposal expires",
    hint: "Snoozed days do not count. 0 is never.",
    kind: "number",
    max: 365,
  },
  {
    name: "limits.quiet_hours",
    label: "Quiet hours",
    hint: "Like `22:00-07:00`. Runs are blocked, and wait in the Inbox.",
    kind: "code",
    placeholder: "None",
  },
  {
    name: "limits.quiet_pushes",
    label: "Hours without pushes",
    hint: "Work goes on, and pushes wait.",
    kind: "code",
    placeholder: "None",
  },
  {
    name: "poll_interval",
    label: "Ask trackers every",
    hint: "Like `60s` or `5m`, and at least `30s`.",
    kind: "code",
  },
  {
    name: "history_days",
    label: "Days of history",
    hint: "7 to 365. Open items are always kept.",
    kind: "number",
    min: 7,
    max: 365,
  },
  {
    name: "desk.break_after",
    label: "A break from the desk is",
    hint: "This long without a key press, like `5m`.",
    kind: "code",
  },
  {
    name: "timezone",
    label: "Time zone",
    hint: "Like `Europe/Berlin`. For schedules and the hours above.",
    kind: "code",
    placeholder: "The host's",
  },
];

const AUTONOMY = "limits.autonomy";
const RUNGS: [string, string][] = [
  ["propose", "Only propose"],
  ["draft", "Start tasks and commands"],
  ["pr", "Open pull requests too"],
  ["merge", "Merge them too"],
];

export function Limits(): VNode {
  return <Loaded reading={useQuery(reads.settings)}>{(all) => <Shown settings={all} />}</Loaded>;
}

function Shown({ settings }: { settings: Settings }): VNode {
  const isOn = valueAt(settings, "limits.enabled") !== false;
  const save = async (fields: Fields): Promise<void> => {
    const keys = [...LIMITS, { name: AUTONOMY, kind: "code" } as const];
    await api.changeSettings(changesTo(settings, keys, fields));
    say("Saved, and in force.");
  };
  return (
    <>
      {settings.problem && (
        <Notice tone="bad">
          <Prose text={`${settings.path} is not in force: ${settings.problem}`} />
        </Notice>
      )}
      <div class="box">
        <SwitchRow
          label="Let rules run"
          hint="Off, every event is skipped. Rules and the Inbox are kept."
          isOn={isOn}
          flip={() => api.changeSettings({ limits: { enabled: !isOn } })}
        />
      </div>
      <Form submit="Save" action={save}>
        <div class="fields">
          {LIMITS.map((limit) => (
            <Field key={limit.name} {...limit} value={textAt(settings, limit.name)} />
          ))}
          <Select
            label="The most that a rule may do"
            name={AUTONOMY}
            options={RUNGS}
            value={textAt(settings, AUTONOMY)}
          />
        </div>
      </Form>
    </>
  );
}
