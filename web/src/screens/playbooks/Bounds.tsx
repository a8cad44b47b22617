import type { VNode } from "preact";
import { Field, Select } from "../../ui/Form";
import { EFFORTS, MODELS, RunnerSelect } from "../../ui/Runner";
import { Tick } from "../../ui/Ticks";
import { textAt } from "../rules/document";
import { bound, boundNumber, listIn, type Part } from "./playbook";

const RUNGS: [string, string][] = [
  ["draft", "Start tasks, which stop at the commit"],
  ["pr", "Open their pull requests too"],
  ["merge", "Merge them too"],
];

interface BoundsProps {
  rule: Part;
  step: Part;
  guardrails: Part;
}

/** How far a playbook may go, and on which agent. */
export function Bounds({ rule, step, guardrails }: BoundsProps): VNode {
  const runner = textAt(rule.keys, "runner");
  const autonomy = textAt(rule.keys, "autonomy") ?? "";
  // Both only propose, but `propose` also holds back the rule's other steps.
  const lowest = autonomy === "propose" ? autonomy : "";
  return (
    <>
      <div class="fields">
        <Select
          label="Without asking, it may"
          name="autonomy"
          value={autonomy}
          options={[[lowest, "Only propose"], ...RUNGS]}
          onChange={(autonomy) => rule.set({ autonomy })}
        />
        <Field
          label="Least confidence"
          {...boundNumber(step, "min_confidence")}
          max={1}
          step="any"
          placeholder="0.8"
          hint="From 0 to 1. A proposal under it waits for you."
        />
      </div>
      <details class="more-fields">
        <summary>Runner and model</summary>
        <div class="fields">
          <RunnerSelect
            value={runner}
            none="The default"
            // One runner's names mean nothing to another.
            onChange={(runner) => rule.set({ runner, model: undefined, effort: undefined })}
          />
          <Field
            key={`model ${runner}`}
            label="Model"
            kind="code"
            {...bound(rule, "model")}
            suggestions={MODELS}
            placeholder="The agent's own"
          />
          <Field
            key={`effort ${runner}`}
            label="Effort"
            kind="code"
            {...bound(rule, "effort")}
            suggestions={EFFORTS}
            placeholder="The agent's own"
          />
        </div>
      </details>
      <details class="more-fields">
        <summary>Limits</summary>
        <Limits {...{ step, guardrails }} />
      </details>
    </>
  );
}

function Limits({ step, guardrails }: Omit<BoundsProps, "rule">): VNode {
  const counts = [
    [guardrails, "max_run_minutes", "Minutes for a run", "20"],
    [step, "max_turns", "Turns for a run", "60"],
    [guardrails, "max_concurrent_tasks", "Tasks at once", "2"],
    [guardrails, "max_files_changed", "Files that a task may change", "25"],
  ] as const;
  const lines = (text: string): string[] => text.split("\n").flatMap((line) => line.trim() || []);
  return (
    <>
      <div class="fields">
        {counts.map(([part, name, label, placeholder]) => (
          <Field key={name} {...boundNumber(part, name)} {...{ label, placeholder }} min={1} />
        ))}
        <Field
          label="Dollars for a run"
          {...boundNumber(guardrails, "max_cost_usd")}
          step="any"
          placeholder="No limit"
          hint="Past it, the rule goes off."
        />
        <Field
          label="Paths that no task may change"
          name="path_denylist"
          kind="code"
          rows={2}
          value={listIn(guardrails.keys, ["path_denylist"]).join("\n")}
          onText={(text) => guardrails.set({ path_denylist: lines(text) })}
          hint="One to a line, like `infra/**`."
        />
      </div>
      <Tick
        label="Merge only with green checks"
        isOn={guardrails.keys.require_clean_ci !== false}
        onChange={(isOn) => guardrails.set({ require_clean_ci: isOn ? undefined : false })}
      />
    </>
  );
}
