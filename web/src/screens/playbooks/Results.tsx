import type { VNode } from "preact";
import { queries, type SavedRule, type TrackRecord } from "../../api";
import { useQuery } from "../../state/queries";
import { Figures } from "../../ui/Figures";

import { Section } from "../../ui/Pane";
import { ReportList } from "./Reports";

const OUTCOMES = [
  ["merged", "Merged"],
  ["under_way", "In progress"],
  ["accepted", "Accepted"],
  ["done_by_hand", "Done manually"],
  ["open", "Open"],
  ["abandoned", "Abandoned"],
  ["dismissed", "Dismissed"],
  ["superseded", "Superseded"],
  ["withdrawn", "Withdrawn"],
  ["expired", "Expired"],
] satisfies [keyof TrackRecord, string][];

/** Shows the outcomes of a playbook's proposals, and its reports. */
export function Results({ rule }: { rule: SavedRule }): VNode {
  const record = useQuery(queries.trackRecord(rule.id)).data;
  const figures = OUTCOMES.filter(([outcome]) => record?.[outcome]).map(([outcome, label]) => ({
    label,
    value: String(record?.[outcome]),
  }));
  return (
    <>
      {record && figures.length > 0 && (
        <Section title="Proposal outcomes">
          <Figures figures={figures} />
          <details>
            <summary>Text given to the next run</summary>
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
