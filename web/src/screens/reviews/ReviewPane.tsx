import "./reviews.css";
import { downloadZip } from "client-zip";
import type { VNode } from "preact";
import { api, type Review, reads } from "../../api";
import { useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { useControl } from "../../state/session";
import { Badge, StateBadge } from "../../ui/Badge";
import { ActionButton } from "../../ui/Button";
import { capitalized, moment, spent } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Lines, Markdown } from "../../ui/Markdown";
import { Notice } from "../../ui/Notice";
import { Pane, Section } from "../../ui/Pane";
import { ProgressNotice } from "../../ui/Progress";
import { Text } from "../../ui/Text";
import { Ago } from "../../ui/Time";
import { isSnoozed } from "../inbox/kinds";
import { Matrix } from "./Matrix";
import { Positions } from "./Positions";
import { Reviewers } from "./Reviewers";
import { Verdicts } from "./Verdicts";
import { MODES, RISK_TONES, RULED } from "./words";

interface ReviewPaneProps {
  id: number;
  back: string;
  /** Called once it has left the Inbox. */
  moveOn?: () => void;
}

export function ReviewPane({ id, back, moveOn }: ReviewPaneProps): VNode {
  const reading = useQuery(reads.review(id));
  const review = reading.data;
  const canRule = useControl() && review?.state === "waiting";
  return (
    <Pane
      title="Review"
      back={back}
      actions={
        review && (
          <ActionButton kind="quiet" icon="download" action={() => download(id)}>
            Export
          </ActionButton>
        )
      }
      footer={canRule && <Verdicts {...{ review, moveOn }} />}
    >
      <Loaded reading={reading}>{(review) => <Shown review={review} />}</Loaded>
    </Pane>
  );
}

async function download(id: number): Promise<void> {
  const { items } = await api.reviewFiles(id);
  const files = items.map(({ path, text }) => ({ name: `review-${id}/${path}`, input: text }));
  const href = URL.createObjectURL(await downloadZip(files).blob());
  Object.assign(document.createElement("a"), { href, download: `review-${id}.zip` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function Shown({ review }: { review: Review }): VNode {
  const { state, reasons, recommendation, open_questions, next_actions } = review;
  const hasControl = useControl();
  const isSettled = state !== "reviewing" && state !== "waiting";
  const advice = state !== "reviewing" && recommendation && (
    <Section title={state === "done" ? "Outcome" : "Recommendation"}>
      <div class="box">
        <Markdown text={recommendation} />
      </div>
    </Section>
  );
  return (
    <>
      <div class="stack tight">
        <h2 class="headline">{review.title}</h2>
        <div class="meta">
          <StateBadge state={state} label={state === "waiting" ? "Waits for you" : undefined} />
          {recommendation && (
            <Badge tone={RISK_TONES[review.risk]}>{capitalized(review.risk)} risk</Badge>
          )}
          <span>{MODES[review.mode]}</span>
          {review.round > 1 && <span>Round {review.round}</span>}
          <Ago time={review.created} />
          {spent(review) && <span>{spent(review)}</span>}
          <a href={link("runs", review.run)}>Run {review.run}</a>
        </div>
        <details>
          <summary>The whole topic</summary>
          <Markdown text={review.topic} />
        </details>
      </div>
      {state !== "waiting" && (
        <ProgressNotice
          state={state === "reviewing" ? "working" : state}
          message={review.message}
          working="The panel is at work…"
        >
          {hasControl && <ActionButton action={() => api.cancelRun(review.run)}>Stop</ActionButton>}
        </ProgressNotice>
      )}
      {state === "waiting" && (
        <Notice tone="warn">
          <strong>Why you must rule</strong>
          <ul>
            {reasons.map((reason) => (
              <li key={reason}>{capitalized(reason)}</li>
            ))}
          </ul>
        </Notice>
      )}
      {review.item && <Deferred item={review.item} />}
      {isSettled && advice}
      {state === "reviewing" && <Reviewers reviewers={review.reviewers} />}
      <Matrix review={review} />
      <Positions review={review} />
      {!isSettled && advice}
      {open_questions.length > 0 && (
        <Section title="Open questions">
          <Lines lines={open_questions} />
        </Section>
      )}
      {next_actions.length > 0 && (
        <Section title="Next actions">
          <Lines lines={next_actions} />
        </Section>
      )}
      {state !== "reviewing" && <Reviewers reviewers={review.reviewers} />}
      <Rulings review={review} />
    </>
  );
}

function Deferred({ item: id }: { item: number }): VNode | null {
  const item = useQuery(reads.item(id)).data;
  if (!item || !isSnoozed(item)) return null;
  return <Notice>Deferred until {moment(item.snoozed_until ?? "")}.</Notice>;
}

function Rulings({ review: { rulings } }: { review: Review }): VNode | null {
  if (rulings.length === 0) return null;
  return (
    <Section title="Your rulings">
      <ol class="rows">
        {rulings.map(({ verdict, choices, note, time }, at) => (
          <li key={at}>
            <div class="row spread">
              <span class="strong">{RULED[verdict]}</span>
              <small>
                <Ago time={time} />
              </small>
            </div>
            {Object.entries(choices).map(([decision, option]) => (
              <p key={decision}>
                {capitalized(decision)}: {option}
              </p>
            ))}
            {note && (
              <div class="muted">
                <Text text={note} />
              </div>
            )}
          </li>
        ))}
      </ol>
    </Section>
  );
}
