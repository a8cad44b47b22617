import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, type Plan, reads } from "../../api";
import { useList, useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { useControl } from "../../state/session";
import { StateBadge } from "../../ui/Badge";
import { ActionButton, More } from "../../ui/Button";
import { capitalized, count, moment } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { gistOf, Markdown } from "../../ui/Markdown";
import { Empty, Warnings } from "../../ui/Notice";
import { Pane, Section } from "../../ui/Pane";
import { ProgressNotice } from "../../ui/Progress";
import { Proposals } from "../inbox/Proposals";
import { CAUSES, effortOf } from "./words";

/** The newest plan in full, and a list of the earlier ones. */
export function Plans(): VNode {
  const steward = useQuery(reads.steward);
  const { data: plans = [], more } = useList(reads.plans);
  return (
    <Loaded reading={steward}>
      {({ state, last_plan: last, next_plan, warnings }) => {
        const others = plans.filter((plan) => plan.id !== last?.id);
        return (
          <>
            {state === "off" ? <Off /> : <Warnings warnings={warnings} />}
            {last && <Shown key={last.id} plan={last} />}
            {!last && state !== "off" && (
              <Empty
                icon="steward"
                title="No plan yet"
                hint={
                  next_plan ? `The first comes on ${moment(next_plan)}.` : "It plans when asked."
                }
              />
            )}
            {others.length > 0 && (
              <Section title="Other plans">
                <ul class="rows">
                  {others.map((plan) => (
                    <Row key={plan.id} plan={plan} />
                  ))}
                </ul>
                <More more={more} />
              </Section>
            )}
          </>
        );
      }}
    </Loaded>
  );
}

function Off(): VNode {
  return (
    <Empty
      icon="steward"
      title="The Steward is off"
      hint="Once on, it reads your projects, tickets and board each working morning, and proposes the day's tasks. It does none of the work itself. Each plan is one run of an agent, at your cost."
    >
      {useControl() && (
        <ActionButton
          kind="primary"
          action={() => api.changeSettings({ steward: { enabled: true } })}
        >
          Switch it on
        </ActionButton>
      )}
    </Empty>
  );
}

function Row({ plan }: { plan: Plan }): VNode {
  return (
    <li>
      <div class="row spread">
        <a class="covering" href={link("steward", "plans", plan.id)}>
          {moment(plan.created)}
        </a>
        <StateBadge state={plan.state} />
      </div>
      <p class="muted clipped">{capitalized(gistOf(plan.message ?? plan.summary ?? ""))}</p>
      <div class="meta">
        <span>{count(plan.proposals.length, "proposal")}</span>
        <span>{effortOf(plan)}</span>
      </div>
    </li>
  );
}

export function PlanPage({ id }: { id: number }): VNode {
  return (
    <Pane title={`Plan ${id}`} back={link("steward")}>
      <Loaded reading={useQuery(reads.plan(id))}>{(plan) => <Shown plan={plan} />}</Loaded>
    </Pane>
  );
}

function Shown({ plan }: { plan: Plan }): VNode {
  const [showsBriefing, setShowsBriefing] = useState(false);
  const isOfToday = new Date(plan.created).toDateString() === new Date().toDateString();
  return (
    <>
      <div class="stack tight">
        <h2 class="headline">{isOfToday ? "Today's plan" : "An earlier plan"}</h2>
        <div class="meta">
          <StateBadge state={plan.state} />
          <span>{moment(plan.created)}</span>
          <a href={link("runs", plan.run)}>{CAUSES[plan.cause]}</a>
          {effortOf(plan) && <span>{effortOf(plan)}</span>}
          {plan.started > 0 && <span>{plan.started} started unasked</span>}
          {plan.flagged > 0 && <span>{count(plan.flagged, "task")} flagged for you</span>}
          {plan.task && <a href={link("tasks", plan.task)}>Conversation</a>}
        </div>
      </div>
      <ProgressNotice {...plan} working="The Steward is planning…" />
      {plan.summary && <Markdown text={plan.summary} />}
      <Proposals ids={plan.proposals} />
      {plan.task && (
        <details onToggle={(event) => setShowsBriefing(event.currentTarget.open)}>
          <summary>The briefing that it read</summary>
          {showsBriefing && <BriefingOf id={plan.id} />}
        </details>
      )}
    </>
  );
}

function BriefingOf({ id }: { id: number }): VNode {
  return (
    <Loaded reading={useQuery(reads.briefingOf(id))}>
      {({ text }) => <pre class="box">{text}</pre>}
    </Loaded>
  );
}
