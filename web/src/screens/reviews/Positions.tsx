import type { VNode } from "preact";
import type { Decision, Review, ReviewFinding } from "../../api";
import { capitalize, formatPercent, pluralize } from "../../ui/format";
import { InlineMarkdown } from "../../ui/Markdown";
import { Section } from "../../ui/Pane";
import { HorizontalScroll } from "../../ui/Table";
import { findingsOn, StanceBadge } from "./Matrix";

/** Shows the arguments for each option side by side. Settled decisions are collapsed. */
export function Positions({ review }: { review: Review }): VNode | null {
  if (review.findings.length === 0) return null;
  const otherFindings = review.findings.filter((finding) => !finding.decision);
  const needsAttention = ({ stance, severity }: ReviewFinding): boolean =>
    stance !== "recommend" || severity === "high";
  return (
    <Section title="Arguments">
      {review.decisions.map((decision) => {
        const findings = findingsOn(review, decision);
        return (
          <details
            key={decision.name}
            class="case"
            open={decision.state === "open" || findings.some(needsAttention)}
          >
            <summary>{capitalize(decision.name)}</summary>
            <Sides decision={decision} findings={findings} />
          </details>
        );
      })}
      {otherFindings.length > 0 && (
        <details class="case" open={otherFindings.some(needsAttention)}>
          <summary>Other findings</summary>
          <ul class="rows">
            {otherFindings.map((finding) => (
              <Finding key={finding.id} finding={finding} />
            ))}
          </ul>
        </details>
      )}
    </Section>
  );
}

/** Normalizes a name in the same way as the daemon, so that spelling variants compare equal. */
function normalizeName(name: string | null | undefined): string | undefined {
  return name
    ?.toLowerCase()
    .replace(/[^\p{Alphabetic}\p{N}+#]+/gu, ".")
    .replace(/(?<!\p{N})\.|\.(?!\p{N})/gu, "");
}

function Sides({ decision, findings }: { decision: Decision; findings: ReviewFinding[] }): VNode {
  const sides = decision.options.map(({ option, reviewers }) => ({
    title: option,
    support: reviewers.length > 0 ? pluralize(reviewers.length, "reviewer") : "",
    findings: findings.filter((finding) => normalizeName(finding.option) === normalizeName(option)),
  }));
  const unassigned = findings.filter((finding) =>
    sides.every((side) => !side.findings.includes(finding)),
  );
  if (unassigned.length > 0)
    sides.push({ title: "No option named", support: "", findings: unassigned });
  return (
    <HorizontalScroll>
      <div class="sides" data-many={sides.length > 2 || undefined}>
        {sides.map(({ title, support, findings }) => (
          <div key={title}>
            <header>
              <h3>{title}</h3>
              <small>{support}</small>
            </header>
            <ul>
              {findings.map((finding) => (
                <Finding key={finding.id} finding={finding} />
              ))}
            </ul>
          </div>
        ))}
      </div>
    </HorizontalScroll>
  );
}

function Finding({ finding }: { finding: ReviewFinding }): VNode {
  const { reviewer, round, claim, evidence, severity, confidence } = finding;
  return (
    <li class="finding">
      <div class="meta">
        {reviewer} <StanceBadge finding={finding} />
      </div>
      <p class="strong">
        <InlineMarkdown text={claim} />
      </p>
      <p>
        <InlineMarkdown text={evidence} />
      </p>
      <small>
        {formatPercent(confidence)} confidence, {severity} severity{round > 1 && `, round ${round}`}
      </small>
    </li>
  );
}
