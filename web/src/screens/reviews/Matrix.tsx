import type { VNode } from "preact";
import type { Decision, Review, ReviewFinding } from "../../api";
import { Badge } from "../../ui/Badge";
import { capitalized, percent } from "../../ui/format";
import { Section } from "../../ui/Pane";
import { Sideways } from "../../ui/Table";
import { DECISION_STATES, STANCES } from "./words";

export function findingsOn(review: Review, decision: Decision): ReviewFinding[] {
  return review.findings.filter(({ id }) => decision.findings.includes(id));
}

/** Who would choose what. A decision's name has a row of its own, to leave a phone's width to the rest. */
export function Matrix({ review }: { review: Review }): VNode | null {
  if (review.decisions.length === 0) return null;
  const seats = review.reviewers.filter(({ round }) => round === 1);
  return (
    <Section title="Who would choose what">
      <Sideways>
        <table class="matrix" style={{ "--seats": seats.length }}>
          <thead>
            <tr>
              {seats.map(({ name, role, runner }) => (
                <th key={name} scope="col">
                  {capitalized(role)} <small>{runner}</small>
                </th>
              ))}
            </tr>
          </thead>
          {review.decisions.map((decision) => {
            const isRuledOn = review.state === "done" && decision.state === "open";
            const [label, tone] = DECISION_STATES[isRuledOn ? "ruled" : decision.state];
            const findings = findingsOn(review, decision);
            return (
              <tbody key={decision.name}>
                <tr>
                  <th scope="rowgroup" colSpan={seats.length}>
                    {capitalized(decision.name)} <Badge tone={tone}>{label}</Badge>
                  </th>
                </tr>
                <tr>
                  {seats.map(({ name, state }) => (
                    <Cell
                      key={name}
                      findings={findings.filter(({ reviewer }) => reviewer === name)}
                      none={state === "done" ? "No view" : capitalized(state)}
                    />
                  ))}
                </tr>
              </tbody>
            );
          })}
        </table>
      </Sideways>
    </Section>
  );
}

function Cell({ findings, none }: { findings: ReviewFinding[]; none: string }): VNode {
  return (
    <td>
      {findings.map((finding) => (
        <div key={finding.id}>
          {finding.option ?? "No option"}
          <div class="meta">
            {percent(finding.confidence)} <StanceBadge finding={finding} />
          </div>
        </div>
      ))}
      {findings.length === 0 && <span class="muted">{none}</span>}
    </td>
  );
}

export function StanceBadge({ finding }: { finding: ReviewFinding }): VNode | null {
  const [label, tone] = STANCES[finding.stance] ?? [];
  return label ? <Badge tone={tone}>{label}</Badge> : null;
}
