import "./rules.css";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Activity, reads, type SavedRule } from "../../api";
import { useList, useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { useControl } from "../../state/session";
import { Badge, StateBadge } from "../../ui/Badge";
import { Bars } from "../../ui/Bars";
import { DialogButton, LinkButton, More } from "../../ui/Button";
import { VERBATIM } from "../../ui/Form";
import { capitalized } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Empty } from "../../ui/Notice";
import { Pane } from "../../ui/Pane";
import { ProjectTag } from "../../ui/Project";
import { Prose } from "../../ui/Text";
import { Ago } from "../../ui/Time";
import { StewardRow } from "../steward/StewardRow";
import { lastDay } from "./activity";
import { RuleSwitch, RunNow } from "./controls";
import { ruleTitle, stepTypes, textAt, triggerOf } from "./document";
import { Family } from "./Family";
import { Hindrances, Sources } from "./Health";
import { RulePage } from "./RulePage";
import { Starters } from "./Starters";

const FEWEST_TO_FILTER = 10;

export function Rules({ path: [id, tab] }: { path: string[] }): VNode {
  return id ? <RulePage key={id} id={id} tab={tab} /> : <RuleList />;
}

function RuleList(): VNode {
  const reading = useList(reads.rules);
  const status = useQuery(reads.status).data;
  const hasControl = useControl();
  const starters = (close: () => void): VNode => <Starters close={close} />;
  const actions = (
    <>
      <LinkButton kind="quiet" icon="clock" label="History" href={link("runs")}>
        <span class="wide-only">History</span>
      </LinkButton>
      {hasControl && (
        <>
          <DialogButton dialog={starters}>Starters</DialogButton>
          <LinkButton icon="plus" hotkey="n" label="New rule" href={link("new-rule")}>
            <span class="wide-only">New rule</span>
          </LinkButton>
        </>
      )}
    </>
  );
  const empty = (
    <Empty
      icon="rules"
      title="No rules yet"
      hint="A rule waits for a ticket, a message or a time, and then acts. After `nightdesk mcp install` your agent can write them too."
    >
      {hasControl && (
        <DialogButton kind="primary" dialog={starters}>
          Pick starter rules
        </DialogButton>
      )}
    </Empty>
  );
  return (
    <Pane
      title="Rules"
      summary={status?.rules ? `${status.rules_on} of ${status.rules} on` : undefined}
      body="wide"
      actions={actions}
      toolbar={<Family current="rules" />}
    >
      {status && <Hindrances status={status} />}
      {status && <Sources sources={status.sources} />}
      <StewardRow />
      <Loaded reading={reading}>
        {(rules) => (rules.length ? <RuleTable rules={rules} /> : empty)}
      </Loaded>
      <More more={reading.more} />
    </Pane>
  );
}

export function RuleTable({ rules }: { rules: SavedRule[] }): VNode {
  const [filter, setFilter] = useState("");
  const activity = useQuery(reads.activity).data;
  const items = useQuery(reads.openItems).data ?? [];
  const unapproved = new Set(items.filter((item) => item.kind === "rule").map((item) => item.rule));
  const fits = (rule: SavedRule): boolean =>
    [rule.id, ruleTitle(rule), triggerOf(rule), textAt(rule.rule, "project")]
      .join(" ")
      .toLowerCase()
      .includes(filter.toLowerCase());
  const shown = rules.filter(fits).sort((a, b) => ruleTitle(a).localeCompare(ruleTitle(b)));
  return (
    <div class="stack tight">
      {(filter || rules.length >= FEWEST_TO_FILTER) && (
        <input
          {...VERBATIM}
          type="search"
          aria-label="Filter the rules"
          placeholder="Filter by name, trigger or project"
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      )}
      {shown.length === 0 ? (
        <Empty icon="search" title="No rule matches" />
      ) : (
        <ul class="rows">
          {shown.map((rule) => (
            <Row key={rule.id} {...{ rule, activity }} isUnapproved={unapproved.has(rule.id)} />
          ))}
        </ul>
      )}
    </div>
  );
}

interface RowProps {
  rule: SavedRule;
  activity: Activity | undefined;
  isUnapproved: boolean;
}

function Row({ rule, activity, isUnapproved }: RowProps): VNode {
  const [warning] = rule.warnings;
  return (
    <li class="rule">
      <div class="rule-name">
        <a class="covering" href={link("rules", rule.id)}>
          {ruleTitle(rule)}
        </a>{" "}
        {isUnapproved && <Badge tone="accent">Awaits your approval</Badge>}
        <div class="meta">
          <ProjectTag name={textAt(rule.rule, "project")} />
          <span>
            {triggerOf(rule)} → {[...new Set(stepTypes(rule.rule))].join(", ")}
          </span>
        </div>
        {!rule.enabled && rule.off_reason && <small>Switched off: {rule.off_reason}</small>}
        {warning && (
          <small class="rule-warning">
            <Prose text={capitalized(warning)} />
          </small>
        )}
      </div>
      <div class="rule-last meta">
        {rule.last_run ? (
          <>
            <StateBadge state={rule.last_run.outcome} />
            <Ago time={rule.last_run.created} />
          </>
        ) : (
          "No run yet"
        )}
      </div>
      <div class="rule-day">
        {activity && <Bars title="The last 24 hours" bars={lastDay(activity, rule.id)} />}
      </div>
      <div class="rule-run">
        <RunNow rule={rule} isCompact />
      </div>
      <div class="rule-switch">
        <RuleSwitch rule={rule} />
      </div>
    </li>
  );
}
