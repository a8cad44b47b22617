import type { VNode } from "preact";
import { reads, type SavedRule, type TrackRecord } from "../../api";
import { useQuery } from "../../state/queries";
import { Figures } from "../../ui/Figures";
import { capitalized, words } from "../../ui/format";
import { Section } from "../../ui/Pane";
import { ReportList } from "./Reports";

const FATES = [
  "merged",
  "under_way",
  "accepted",
  "done_by_hand",
  "open",
  "abandoned",
  "dismissed",
  "superseded",
  "withdrawn",
  "expired",
] satisfies (keyof TrackRecord)[];

/** What became of a playbook's proposals, and its reports. */
export function Results({ rule }: { rule: SavedRule }): VNode {
  const record = useQuery(reads.trackRecord(rule.id)).data;
  const figures = FATES.filter((fate) => record?.[fate]).map((fate) => ({
    label: capitalized(words(fate)),
    value: String(record?.[fate]),
  }));
  return (
    <>
      {record && figures.length > 0 && (
        <Section title="What became of its proposals">
          <Figures figures={figures} />
          <details>
            <summary>As its next run reads it</summary>
            <pre class="box">{record.text}</pre>
          </details>
        </Section>
      )}
      <Section title="Reports">
        <ReportList rule={rule.id} />
      </Section>
    </>
  );
}
