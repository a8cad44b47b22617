import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { api, type Report, reads } from "../../api";
import { useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { useControl } from "../../state/session";
import { Badge, StateBadge } from "../../ui/Badge";
import { ActionButton } from "../../ui/Button";
import { count, length, spent } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Warnings } from "../../ui/Notice";
import { Pane, Section } from "../../ui/Pane";
import { ProgressNotice } from "../../ui/Progress";
import { Text } from "../../ui/Text";
import { Ago } from "../../ui/Time";
import { Proposals } from "../inbox/Proposals";
import { RuleLink } from "../rules/RuleLink";
import { Blocks } from "./Blocks";
import { ReportActions } from "./ReportActions";

export function ReportPane({ id, back }: { id: number; back: string }): VNode {
  const reading = useQuery(reads.report(id));
  const hasControl = useControl();
  const report = reading.data;
  useMarkingRead(id, hasControl && report?.unread === true);
  return (
    <Pane
      title="Report"
      back={back}
      footer={hasControl && report && <ReportActions report={report} />}
    >
      <Loaded reading={reading}>{(report) => <Shown report={report} />}</Loaded>
    </Pane>
  );
}

/** A report that arrives in a hidden tab has not been read. */
function useMarkingRead(id: number, isDue: boolean): void {
  useEffect(() => {
    if (!isDue) return;
    const mark = (): void => {
      // If that fails, it stays unread, which is all that there is to say.
      if (!document.hidden) api.markRead(id).catch(() => {});
    };
    mark();
    document.addEventListener("visibilitychange", mark);
    return () => document.removeEventListener("visibilitychange", mark);
  }, [id, isDue]);
}

function Shown({ report }: { report: Report }): VNode {
  const { state, created, ended, turns, feedback } = report;
  const hasControl = useControl();
  // After feedback, `ended` would count the wait for that too.
  const took = ended && feedback.length === 0 && length(Date.parse(ended) - Date.parse(created));
  const effort = [took, turns > 0 && count(turns, "turn"), spent(report)].filter(Boolean);
  return (
    <>
      <div class="stack tight">
        <h2 class="headline">{report.title}</h2>
        <div class="meta">
          {state !== "done" && <StateBadge state={state} />}
          <Ago time={created} />
          {effort.length > 0 && <span>{effort.join(" · ")}</span>}
          {report.quick ? <span>Quick run</span> : <RuleLink id={report.rule} />}
          <a href={link("runs", report.run)}>Run {report.run}</a>
          <a href={link("tasks", report.task)}>Conversation</a>
        </div>
      </div>
      <ProgressNotice {...report} working="The agent is at work…">
        {hasControl && <ActionButton action={() => api.stopTask(report.task)}>Stop</ActionButton>}
      </ProgressNotice>
      <Blocks blocks={report.blocks} />
      <Proposals ids={report.proposals} />
      {report.dropped_signals.length > 0 && (
        <Section title="Signals that it did not get">
          <Warnings warnings={report.dropped_signals} />
        </Section>
      )}
      {feedback.length > 0 && (
        <Section title="Your feedback">
          <ul class="rows">
            {feedback.map(({ note, may_remove, time }, at) => (
              <li key={at}>
                <Text text={note} />
                <div class="meta">
                  <Ago time={time} />
                  {may_remove && <Badge tone="warn">Could remove proposals</Badge>}
                </div>
              </li>
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}
