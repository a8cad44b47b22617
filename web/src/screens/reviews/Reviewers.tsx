import type { VNode } from "preact";
import type { Reviewer } from "../../api";
import { link } from "../../state/route";
import { StateBadge } from "../../ui/Badge";
import { capitalized } from "../../ui/format";
import { InlineMarkdown } from "../../ui/Markdown";
import { Section } from "../../ui/Pane";
import { Prose } from "../../ui/Text";

export function Reviewers({ reviewers }: { reviewers: Reviewer[] }): VNode {
  const second = reviewers.filter(({ round }) => round > 1);
  const first = <Rows reviewers={reviewers.filter(({ round }) => round === 1)} />;
  if (second.length === 0) return <Section title="Reviewers">{first}</Section>;
  return (
    <Section title="Reviewers in round 2">
      <Rows reviewers={second} />
      <details>
        <summary>Round 1</summary>
        {first}
      </details>
    </Section>
  );
}

function Rows({ reviewers }: { reviewers: Reviewer[] }): VNode {
  return (
    <ul class="rows">
      {reviewers.map(({ name, role, runner, state, task, message, unreadable, summary, risk }) => (
        <li key={name}>
          <div class="row spread">
            <span class="strong">{capitalized(role)}</span>
            <StateBadge state={state} label={unreadable ? "Unreadable" : undefined} />
          </div>
          {summary && <InlineMarkdown text={summary} />}
          {message && <Prose text={capitalized(message)} />}
          <div class="meta">
            <span>{runner}</span>
            {risk && <span>Sees a {risk} risk</span>}
            {task && <a href={link("tasks", task)}>Conversation</a>}
          </div>
        </li>
      ))}
    </ul>
  );
}
