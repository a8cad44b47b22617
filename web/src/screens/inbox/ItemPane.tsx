import type { VNode } from "preact";
import { type Item, reads } from "../../api";
import { useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { useControl } from "../../state/session";
import { capitalized, DAY, moment } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";
import { Pane, Section } from "../../ui/Pane";
import { ProjectTag } from "../../ui/Project";
import { Outside, Text, visible } from "../../ui/Text";
import { Ago } from "../../ui/Time";
import { ReportPane } from "../playbooks/ReportPane";
import { ReviewPane } from "../reviews/ReviewPane";
import { RuleLink } from "../rules/RuleLink";
import { Answers } from "./Answers";
import { FoldedRuns, useFold } from "./FoldedRuns";
import { isSnoozed, kindOf, outcomeOf, titleOf } from "./kinds";
import { Reasoning } from "./Reasoning";

interface ItemPaneProps {
  id: number;
  /** From the list, which has every open item. */
  known: Item | undefined;
  moveOn: () => void;
}

export function ItemPane({ id, known, moveOn }: ItemPaneProps): VNode {
  const reading = useQuery(reads.item(id));
  const item = known ?? reading.data;
  const back = link("inbox");
  if (item?.kind === "report" && item.report) return <ReportPane id={item.report} back={back} />;
  if (item?.kind === "review" && item.review) {
    return <ReviewPane id={item.review} {...{ back, moveOn }} />;
  }
  if (item) return <Shown item={item} moveOn={moveOn} />;
  return (
    <Pane title="Item" back={back}>
      <Loaded reading={reading}>{() => null}</Loaded>
    </Pane>
  );
}

function Shown({ item, moveOn }: { item: Item; moveOn: () => void }): VNode {
  const fold = useFold(item);
  const canAnswer = useControl() && !item.resolution;
  return (
    <Pane
      title={kindOf(item).name}
      back={link("inbox")}
      footer={canAnswer && <Answers {...{ item, fold, moveOn }} hasKeys />}
    >
      <div class="stack tight">
        <h2 class="headline">{titleOf(item)}</h2>
        <Origin item={item} />
      </div>
      <Standing item={item} />
      {item.body && item.body !== item.title && <Body item={item} />}
      {item.proposal && <Reasoning item={item} proposal={item.proposal} />}
      {fold && <FoldedRuns item={item} fold={fold} canChoose={canAnswer} />}
      {item.actions.length > 0 && (
        <Section title={fold ? "The oldest run's steps" : "Prepared steps"}>
          <ol class="rows">
            {item.actions.map((action, at) => (
              <li key={at}>
                <Text text={capitalized(action)} />
              </li>
            ))}
          </ol>
        </Section>
      )}
    </Pane>
  );
}

export function Body({ item }: { item: Item }): VNode {
  const isRequest = item.kind === "permission" && item.task && !item.host;
  const isOutput = isRequest || item.reason === "command_failed";
  if (isOutput) return <pre class="box">{visible(item.body)}</pre>;
  if (item.reason === "untrusted" || item.reason === "ci_changed") {
    const [why = "", ...written] = item.body.split("\n\n");
    return (
      <>
        <Notice tone="warn">{capitalized(why)}. Read it before you let it in.</Notice>
        <pre class="box">{visible(written.join("\n\n"))}</pre>
      </>
    );
  }
  return <Text text={item.reason ? capitalized(item.body) : item.body} />;
}

function Origin({ item }: { item: Item }): VNode {
  const [run] = item.count === 1 ? item.runs : [];
  const hasControl = useControl();
  const isUpdated = item.updated !== item.created;
  return (
    <div class="meta">
      <ProjectTag name={item.project} />
      <span>
        {isUpdated && "Updated "}
        <Ago time={item.updated} />
      </span>
      {hasControl && item.kind === "proposal" && <Expiry item={item} />}
      <RuleLink id={item.rule} />
      {run !== undefined && <a href={link("runs", run)}>Run {run}</a>}
      {item.task && <a href={link("tasks", item.task)}>Task {item.task}</a>}
      {item.report && <a href={link("reports", item.report)}>Report</a>}
      {item.url && item.proposal?.button !== "link" && <Outside href={item.url}>Source</Outside>}
    </div>
  );
}

function Standing({ item }: { item: Item }): VNode | null {
  if (isSnoozed(item)) return <Notice>Snoozed until {moment(item.snoozed_until ?? "")}.</Notice>;
  if (!item.resolution && item.deadline) {
    return (
      <Notice>
        It is denied at {moment(item.deadline)} unless you answer.
        {item.always && (
          <>
            {" "}
            Always would allow <code>{visible(item.always)}</code>.
          </>
        )}
      </Notice>
    );
  }
  if (!item.resolution) return null;
  const successor = item.proposal?.superseded_by;
  return (
    <Notice tone={item.resolution === "accepted" ? "good" : "plain"}>
      <strong>{outcomeOf(item)}</strong>
      {item.remark && `: ${item.remark}`}{" "}
      {successor && <a href={link("inbox", successor)}>Open the newer one</a>}
    </Notice>
  );
}

function Expiry({ item }: { item: Item }): VNode | null {
  const days = useQuery(reads.settings).data?.settings.proposal_days;
  if (typeof days !== "number" || days === 0 || item.resolution || isSnoozed(item)) return null;
  return (
    <span>
      Expires <Ago time={Date.parse(item.updated) + days * DAY} />
    </span>
  );
}
