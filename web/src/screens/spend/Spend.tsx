import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Spend as Figures, reads } from "../../api";
import { useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { Choices } from "../../ui/Choices";
import { dollars, spent } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Empty } from "../../ui/Notice";
import { Pane, Section } from "../../ui/Pane";
import { builtInTitle, isBuiltIn } from "../rules/RuleLink";

const SPANS: [number, string][] = [
  [7, "7 days"],
  [30, "30 days"],
  [90, "90 days"],
];

export function Spend(): VNode {
  const [days, setDays] = useState(7);
  return (
    <Pane
      title="Spend"
      back={link("runs")}
      toolbar={<Choices label="Show" options={SPANS} value={days} choose={setDays} />}
    >
      <Loaded reading={useQuery(reads.spend(days))}>{(figures) => <Shown {...figures} />}</Loaded>
    </Pane>
  );
}

function Shown({ daily_budget_usd, days, rules }: Figures): VNode {
  const budget = daily_budget_usd
    ? `The daily budget is ${dollars(daily_budget_usd)}.`
    : "No daily budget is set.";
  if (rules.length === 0)
    return <Empty icon="clock" title="No agent has worked in this time" hint={budget} />;
  return (
    <>
      <p class="muted">These are the agent programs' own estimates, not your bill. {budget}</p>
      <Section title="By rule">
        <ul class="rows">
          {rules.map((one) => (
            <li key={one.rule} class="row spread">
              {isBuiltIn(one.rule) ? (
                <span>{builtInTitle(one.rule)}</span>
              ) : (
                <a href={link("rules", one.rule)}>{one.rule}</a>
              )}
              <span>{spent(one) ?? "Nothing"}</span>
            </li>
          ))}
        </ul>
      </Section>
      <Section title="By day">
        <ul class="rows">
          {days.filter(spent).map((day) => (
            <li key={day.date} class="row spread">
              <span>
                {new Date(`${day.date}T12:00`).toLocaleDateString(undefined, {
                  dateStyle: "medium",
                })}
              </span>
              <span>{spent(day)}</span>
            </li>
          ))}
        </ul>
      </Section>
    </>
  );
}
