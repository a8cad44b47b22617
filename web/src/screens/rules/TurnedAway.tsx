import type { VNode } from "preact";
import { reads, type SavedRule } from "../../api";
import { useList, useQuery } from "../../state/queries";
import { More } from "../../ui/Button";
import { capitalized } from "../../ui/format";
import { Notice } from "../../ui/Notice";
import { Section } from "../../ui/Pane";
import { Rows } from "../../ui/Rows";
import { Prose } from "../../ui/Text";
import { Ago } from "../../ui/Time";

/** Why the rule did not fire. */
export function TurnedAway({ rule }: { rule: SavedRule }): VNode {
  const findings = useQuery(reads.diagnosis(rule.id)).data?.findings ?? [];
  const reading = useList(reads.turnedAway(rule.id));
  return (
    <>
      <div class="stack tight">
        {findings.map(({ kind, message }) => (
          <Notice key={message} tone={kind === "off" || kind === "hindered" ? "warn" : "plain"}>
            <Prose text={capitalized(message)} />
          </Notice>
        ))}
      </div>
      <Section title="Events that it turned away">
        <Rows
          reading={reading}
          empty={<p class="muted">{reading.more ? "None among the newest." : "None."}</p>}
          row={({ source, event, received, message }) => (
            <li key={`${source} ${event}`}>
              <Prose text={capitalized(message)} />
              <div class="meta">
                <span>{event}</span>
                <Ago time={received} />
              </div>
            </li>
          )}
        />
        <More more={reading.more}>Look further back</More>
      </Section>
    </>
  );
}
