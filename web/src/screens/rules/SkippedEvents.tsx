import type { VNode } from "preact";
import { queries, type SavedRule } from "../../api";
import { useList, useQuery } from "../../state/queries";
import { LoadMore } from "../../ui/Button";
import { capitalize } from "../../ui/format";
import { Notice } from "../../ui/Notice";
import { Section } from "../../ui/Pane";
import { Rows } from "../../ui/Rows";
import { Message } from "../../ui/Text";
import { RelativeTime } from "../../ui/Time";

/** Explains why the rule did not run, and lists the events that it skipped. */
export function SkippedEvents({ rule }: { rule: SavedRule }): VNode {
  const findings = useQuery(queries.diagnosis(rule.id)).data?.findings ?? [];
  const result = useList(queries.skippedEvents(rule.id));
  return (
    <>
      <div class="stack tight">
        {findings.map(({ kind, message }) => (
          <Notice key={message} tone={kind === "off" || kind === "hindered" ? "warn" : "plain"}>
            <Message text={capitalize(message)} />
          </Notice>
        ))}
      </div>
      <Section title="Skipped events">
        <Rows
          result={result}
          empty={
            <p class="muted">{result.loadMore ? "None among the most recent events." : "None."}</p>
          }
          row={({ source, event, received, message }) => (
            <li key={`${source} ${event}`}>
              <Message text={capitalize(message)} />
              <div class="meta">
                <span>{event}</span>
                <RelativeTime time={received} />
              </div>
            </li>
          )}
        />
        <LoadMore loadMore={result.loadMore}>Search older events</LoadMore>
      </Section>
    </>
  );
}
