import type { VNode } from "preact";
import { api, type Run, type RunStep, reads, type StepState } from "../../api";
import { useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { useControl } from "../../state/session";
import { Badge, StateBadge, type Tone } from "../../ui/Badge";
import { ActionButton, LinkButton } from "../../ui/Button";
import { capitalized, moment, words } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Pane, Section } from "../../ui/Pane";
import { Outside, Text } from "../../ui/Text";
import { RuleLink } from "../rules/RuleLink";
import { Products } from "./Products";
import { Effort, RunList, runTitle } from "./RunList";

const STEP_TONES: Partial<Record<StepState, Tone>> = {
  running: "accent",
  waiting: "warn",
  done: "good",
  failed: "bad",
};

export function Runs({ path: [id] }: { path: string[] }): VNode {
  if (id) return <RunPage key={id} id={Number(id)} />;
  return (
    <Pane
      title="History"
      back={link("rules")}
      actions={
        <LinkButton kind="quiet" href={link("spend")}>
          Spend
        </LinkButton>
      }
    >
      <RunList />
    </Pane>
  );
}

function RunPage({ id }: { id: number }): VNode {
  const reading = useQuery(reads.run(id));
  return (
    <Pane title={`Run ${id}`} back={link("runs")}>
      <Loaded reading={reading}>{(run) => <Shown run={run} />}</Loaded>
    </Pane>
  );
}

function Shown({ run }: { run: Run }): VNode {
  const canCancel = useControl() && (run.outcome === "running" || run.outcome === "waiting");
  const isSaidByStep = run.steps.some((step) => step.message === run.message);
  return (
    <>
      <div class="stack tight">
        <h2 class="headline">{runTitle(run)}</h2>
        <div class="meta">
          <StateBadge state={run.outcome} />
          <span>{moment(run.created)}</span>
          <Effort run={run} />
          <RuleLink id={run.rule} />
          {run.parent && <a href={link("runs", run.parent)}>Proposed by run {run.parent}</a>}
          {run.url && <Outside href={run.url}>Source</Outside>}
        </div>
      </div>
      {run.message && !isSaidByStep && <Text text={capitalized(run.message)} />}
      <Products run={run} />
      {(run.item || canCancel) && (
        <div class="row">
          {run.item && <LinkButton href={link("inbox", run.item)}>Open in the Inbox</LinkButton>}
          {canCancel && (
            <ActionButton action={() => api.cancelRun(run.id)}>Cancel run</ActionButton>
          )}
        </div>
      )}
      {run.steps.length > 0 && (
        <Section title="Steps">
          <ol class="rows">
            {run.steps.map((step, at) => (
              <Step key={at} step={step} />
            ))}
          </ol>
        </Section>
      )}
      <small>
        Event {run.event} from {run.source}
        {run.version > 0 && `, under version ${run.version} of the rule`}.
      </small>
    </>
  );
}

function Step({ step }: { step: RunStep }): VNode {
  const { type, state, message, value, task } = step;
  return (
    <li class="stack tight">
      <div class="row">
        <span class="grow strong">{type}</span>
        <div class="meta">
          <Effort run={step} />
          {task && <a href={link("tasks", task)}>Task {task}</a>}
        </div>
        <Badge tone={STEP_TONES[state]}>{capitalized(words(state))}</Badge>
      </div>
      {message && <Text text={capitalized(message)} />}
      {value && (
        <details>
          <summary>What it gave</summary>
          <pre>{value}</pre>
        </details>
      )}
    </li>
  );
}
