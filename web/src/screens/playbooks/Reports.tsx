import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { type Report, reads } from "../../api";
import { useList, useQuery } from "../../state/queries";
import { link, redirect } from "../../state/route";
import { useControl } from "../../state/session";
import { Badge, StateBadge } from "../../ui/Badge";
import { DialogButton, More } from "../../ui/Button";
import { count, spent } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Empty } from "../../ui/Notice";
import { Pane } from "../../ui/Pane";
import { ProgressNotice } from "../../ui/Progress";
import { Rows } from "../../ui/Rows";
import { Ago } from "../../ui/Time";
import { Family } from "../rules/Family";
import { QuickRun } from "./QuickRun";
import { ReportPane } from "./ReportPane";

export function Reports({ path: [id, run] }: { path: string[] }): VNode {
  const hasControl = useControl();
  if (id === "of-run") return <Awaited key={run} run={Number(run)} />;
  if (id) return <ReportPane key={id} id={Number(id)} back={link("reports")} />;
  return (
    <Pane
      title="Reports"
      body="wide"
      toolbar={<Family current="reports" />}
      actions={
        hasControl && (
          <DialogButton dialog={(close) => <QuickRun close={close} />}>Quick run</DialogButton>
        )
      }
    >
      <ReportList />
    </Pane>
  );
}

/** A run has a report only once its signals are fetched. */
function Awaited({ run }: { run: number }): VNode {
  const id = useList(reads.reports({ run })).data?.[0]?.id;
  useEffect(() => {
    if (id !== undefined) redirect(link("reports", id));
  }, [id]);
  return (
    <Pane title="Report" back={link("reports")}>
      <Loaded reading={useQuery(reads.run(run))}>
        {({ outcome, message }) => (
          <>
            <ProgressNotice
              state={outcome === "failed" ? outcome : "working"}
              message={message}
              working="Fetching its signals…"
            />
            <a href={link("runs", run)}>Run {run}</a>
          </>
        )}
      </Loaded>
    </Pane>
  );
}

/** The reports of one playbook, or of all. */
export function ReportList({ rule }: { rule?: string }): VNode {
  const reading = useList(reads.reports({ rule }));
  return (
    <>
      <Rows
        reading={reading}
        empty={
          <Empty icon="report" title="No reports yet" hint="Each run of a playbook writes one." />
        }
        row={(report) => <Row key={report.id} report={report} namesRule={!rule} />}
      />
      <More more={reading.more} />
    </>
  );
}

function Row({ report, namesRule }: { report: Report; namesRule: boolean }): VNode {
  const { id, title, state, unread, quick, rule, proposals, created } = report;
  return (
    <li>
      <div class="row">
        <a class="covering grow" href={link("reports", id)}>
          {title}
        </a>
        {unread && <Badge tone="accent">Unread</Badge>}
        {state !== "done" && <StateBadge state={state} />}
      </div>
      <div class="meta">
        <Ago time={created} />
        {namesRule && <span>{quick ? "Quick run" : rule}</span>}
        {proposals.length > 0 && <span>{count(proposals.length, "proposal")}</span>}
        {spent(report) && <span>{spent(report)}</span>}
      </div>
    </li>
  );
}
