import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Outcome, type Run, type RunStep, reads } from "../../api";
import { useList } from "../../state/queries";
import { link } from "../../state/route";
import { StateBadge } from "../../ui/Badge";
import { More } from "../../ui/Button";
import { Choices } from "../../ui/Choices";
import { capitalized, length, spent } from "../../ui/format";
import { Empty } from "../../ui/Notice";
import { Rows } from "../../ui/Rows";
import { Ago } from "../../ui/Time";
import { builtInTitle, isBuiltIn } from "../rules/RuleLink";

const FILTERS: [Outcome | undefined, string][] = [
  [undefined, "All"],
  ["ran", "Ran"],
  ["blocked", "Blocked"],
  ["failed", "Failed"],
  ["skipped", "Skipped"],
];

/** The history of one rule, or of all. */
export function RunList({ rule }: { rule?: string }): VNode {
  const [outcome, setOutcome] = useState<Outcome>();
  const reading = useList(reads.runs({ rule, outcome }));
  return (
    <div class="stack">
      <Choices label="Outcome" look="chips" options={FILTERS} value={outcome} choose={setOutcome} />
      <Rows
        reading={reading}
        empty={
          <Empty
            icon="clock"
            title="No runs"
            hint="Each event that passes a rule's conditions makes one."
          />
        }
        row={(run) => <Row key={run.id} run={run} namesRule={!rule} />}
      />
      <More more={reading.more} />
    </div>
  );
}

function Row({ run, namesRule }: { run: Run; namesRule: boolean }): VNode {
  const task = run.steps.find((step) => step.task)?.task;
  return (
    <li>
      <div class="row spread">
        <a class="covering clipped" href={link("runs", run.id)}>
          {runTitle(run)}
        </a>
        <StateBadge state={run.outcome} />
      </div>
      {run.message && <p class="muted clipped">{capitalized(run.message)}</p>}
      <div class="meta">
        <Ago time={run.created} />
        {namesRule && <span>{isBuiltIn(run.rule) ? builtInTitle(run.rule) : run.rule}</span>}
        <Effort run={run} />
        {run.parent && <span>Accepted in the Inbox</span>}
        {task && (
          <a class="above" href={link("tasks", task)}>
            Task {task}
          </a>
        )}
      </div>
    </li>
  );
}

export function runTitle({ about, id }: Run): string {
  return about ?? `Run ${id}`;
}

/** The time and the money that a run or a step took, where they are known. */
export function Effort({ run }: { run: Run | RunStep }): VNode {
  const { started, ended } = run;
  const took = started && ended ? Date.parse(ended) - Date.parse(started) : 0;
  return (
    <>
      {took >= 500 && <span>Took {length(took)}</span>}
      {spent(run) && <span>{spent(run)}</span>}
    </>
  );
}
