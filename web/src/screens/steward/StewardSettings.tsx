import type { VNode } from "preact";
import { api, type Json, reads, type Settings } from "../../api";
import { say } from "../../state/actions";
import { useQuery } from "../../state/queries";
import { Field, type Fields, Form, Select } from "../../ui/Form";
import { Loaded } from "../../ui/Loaded";
import { Section } from "../../ui/Pane";
import { ProjectTag } from "../../ui/Project";
import { EFFORTS, MODELS, RunnerSelect } from "../../ui/Runner";
import { Switch, SwitchRow } from "../../ui/Switch";
import { changesTo, type Setting, textAt, valueAt } from "../settings/config";

const SWITCHES = [
  ["enabled", "Use the Steward", "While off, no model is ever started for it."],
  ["scheduled", "Plan on schedule", "While off, it plans only when you or a rule asks."],
  [
    "supervise",
    "Look over finished work",
    "It reads a result that you have not seen, and follows up or hands it to you.",
  ],
] as const;

const PLANNING: Setting[] = [
  {
    name: "steward.schedule",
    label: "Schedule",
    hint: "Like `weekdays 06:30`, or five crontab fields.",
    kind: "code",
  },
  {
    name: "steward.max_proposals",
    label: "Proposals in a plan",
    hint: "1 to 20.",
    kind: "number",
    min: 1,
    max: 20,
  },
  {
    name: "steward.follow_ups",
    label: "Follow-ups for a task",
    hint: "After these, the task comes to you.",
    kind: "number",
    min: 1,
    max: 10,
  },
];

const MODEL: (Setting & { suggestions?: string[] })[] = [
  {
    name: "steward.model",
    label: "Model",
    hint: "A short name like `sonnet`, or a full id.",
    kind: "code",
    placeholder: "The agent's own",
    suggestions: MODELS,
  },
  {
    name: "steward.effort",
    label: "Effort",
    hint: "As the agent program names it.",
    kind: "code",
    placeholder: "The agent's own",
    suggestions: EFFORTS,
  },
  {
    name: "steward.max_minutes",
    label: "Minutes for a plan",
    hint: "Past them it fails, and keeps its proposals.",
    kind: "number",
    min: 1,
    max: 240,
  },
  {
    name: "steward.max_turns",
    label: "Turns for a plan",
    hint: "Each tool call counts as one.",
    kind: "number",
    min: 1,
    max: 1000,
  },
];

const AUTONOMY = { name: "steward.autonomy", kind: "number" } as const;
const RUNNER = { name: "steward.runner", kind: "code" } as const;

export function StewardSettings(): VNode {
  return <Loaded reading={useQuery(reads.settings)}>{(all) => <Shown settings={all} />}</Loaded>;
}

function Shown({ settings }: { settings: Settings }): VNode {
  const save = async (fields: Fields): Promise<void> => {
    const keys = [...PLANNING, ...MODEL, AUTONOMY, RUNNER];
    await api.changeSettings(changesTo(settings, keys, fields));
    say("Saved, and in force.");
  };
  const field = (setting: Setting): VNode => (
    <Field key={setting.name} {...setting} value={textAt(settings, setting.name)} />
  );
  return (
    <>
      <div class="box stack">
        {SWITCHES.map(([key, label, hint]) => {
          const isOn = valueAt(settings, `steward.${key}`) === true;
          const flip = (): Promise<unknown> => api.changeSettings({ steward: { [key]: !isOn } });
          return <SwitchRow key={key} {...{ label, hint, isOn, flip }} />;
        })}
      </div>
      <Form submit="Save" action={save}>
        <div class="fields">
          <Select
            label="What it may do"
            name={AUTONOMY.name}
            value={textAt(settings, AUTONOMY.name)}
            options={[
              ["1", "Only propose"],
              ["2", "Start what is safe, too"],
            ]}
            hint="What could publish, destroy, spend or reach people always waits for you."
          />
          {PLANNING.map(field)}
          <RunnerSelect name={RUNNER.name} value={textAt(settings, RUNNER.name)} />
          {MODEL.map(field)}
        </div>
      </Form>
      <IgnoredProjects projects={(valueAt(settings, "projects") ?? {}) as Record<string, Json>} />
    </>
  );
}

function IgnoredProjects({ projects }: { projects: Record<string, Json> }): VNode {
  return (
    <Section title="Projects to ignore">
      <small>It reads nothing of an ignored project, and proposes nothing for it.</small>
      <ul class="rows">
        {Object.entries(projects).map(([name, { steward }]) => (
          <li key={name} class="row spread">
            <ProjectTag name={name} />
            <Switch
              label={`Ignore ${name}`}
              isOn={steward === false}
              flip={() =>
                api.changeSettings({
                  projects: { [name]: { steward: steward === false ? null : false } },
                })
              }
            />
          </li>
        ))}
      </ul>
    </Section>
  );
}
