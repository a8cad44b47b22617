import type { VNode } from "preact";
import type { Decision, Review, ReviewFinding } from "../../api";
import { capitalized, count, percent } from "../../ui/format";
import { InlineMarkdown } from "../../ui/Markdown";
import { Section } from "../../ui/Pane";
import { Sideways } from "../../ui/Table";
import { findingsOn, StanceBadge } from "./Matrix";

/** The case for each option, side by side. What is settled is folded. */
export function Positions({ review }: { review: Review }): VNode | null {
  if (review.findings.length === 0) return null;
  const remarks = review.findings.filter((finding) => !finding.decision);
  const needsLook = ({ stance, severity }: ReviewFinding): boolean =>
    stance !== "recommend" || severity === "high";
  return (
    <Section title="Their cases">
      {review.decisions.map((decision) => {
        const findings = findingsOn(review, decision);
        return (
          <details
            key={decision.name}
            class="case"
            open={decision.state === "open" || findings.some(needsLook)}
          >
            <summary>{capitalized(decision.name)}</summary>
            <Sides decision={decision} findings={findings} />
          </details>
        );
      })}
      {remarks.length > 0 && (
        <details class="case" open={remarks.some(needsLook)}>
          <summary>Other findings</summary>
          <ul class="rows">
            {remarks.map((finding) => (
              <Finding key={finding.id} finding={finding} />
            ))}
          </ul>
        </details>
      )}
    </Section>
  );
}

/** As the daemon compares two spellings of a name. */
function keyOf(name: string | null | undefined): string | undefined {
  return name
    ?.toLowerCase()
    .replace(/[^\p{Alphabetic}\p{N}+#]+/gu, ".")
    .replace(/(?<!\p{N})\.|\.(?!\p{N})/gu, "");
}

function Sides({ decision, findings }: { decision: Decision; findings: ReviewFinding[] }): VNode {
  const sides = decision.options.map(({ option, reviewers }) => ({
    title: option,
    backing: reviewers.length > 0 ? count(reviewers.length, "reviewer") : "",
    findings: findings.filter((finding) => keyOf(finding.option) === keyOf(option)),
  }));
  const rest = findings.filter((one) => sides.every((side) => !side.findings.includes(one)));
  if (rest.length > 0) sides.push({ title: "No option named", backing: "", findings: rest });
  return (
    <Sideways>
      <div class="sides" data-many={sides.length > 2 || undefined}>
        {sides.map(({ title, backing, findings }) => (
          <div key={title}>
            <header>
              <h3>{title}</h3>
              <small>{backing}</small>
            </header>
            <ul>
              {findings.map((finding) => (
                <Finding key={finding.id} finding={finding} />
              ))}
            </ul>
          </div>
        ))}
      </div>
    </Sideways>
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
        {percent(confidence)} sure, {severity} severity{round > 1 && `, round ${round}`}
      </small>
    </li>
  );
}
