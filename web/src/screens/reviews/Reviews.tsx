import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, type Review, type ReviewMode, reads } from "../../api";
import { useList, useQuery } from "../../state/queries";
import { go, link } from "../../state/route";
import { useControl } from "../../state/session";
import { StateBadge } from "../../ui/Badge";
import { DialogButton, More } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { Field, type Fields, Select } from "../../ui/Form";
import { spent } from "../../ui/format";
import { Empty } from "../../ui/Notice";
import { Pane } from "../../ui/Pane";
import { ProjectSelect } from "../../ui/Project";
import { Rows } from "../../ui/Rows";
import { Names } from "../../ui/Ticks";
import { Ago } from "../../ui/Time";
import { Family } from "../rules/Family";
import { ReviewPane } from "./ReviewPane";
import { MODES } from "./words";

export function Reviews({ path: [id] }: { path: string[] }): VNode {
  return id ? <ReviewPane key={id} id={Number(id)} back={link("reviews")} /> : <ReviewList />;
}

function ReviewList(): VNode {
  const reading = useList(reads.reviews);
  const start = useControl() && (
    <DialogButton icon="plus" hotkey="n" dialog={(close) => <NewReview close={close} />}>
      New review
    </DialogButton>
  );
  return (
    <Pane title="Reviews" body="wide" actions={start} toolbar={<Family current="reviews" />}>
      <Rows
        reading={reading}
        empty={
          <Empty
            icon="panel"
            title="No reviews yet"
            hint="Put a hard decision before several agents. Each judges it alone, and where they disagree, you rule."
          />
        }
        row={(review) => <Row key={review.id} review={review} />}
      />
      <More more={reading.more} />
    </Pane>
  );
}

function Row({ review }: { review: Review }): VNode {
  return (
    <li>
      <div class="row spread">
        <a class="covering" href={link("reviews", review.id)}>
          {review.title}
        </a>
        <StateBadge state={review.state} />
      </div>
      <div class="meta">
        <Ago time={review.created} />
        <span>{MODES[review.mode]}</span>
        {spent(review) && <span>{spent(review)}</span>}
      </div>
    </li>
  );
}

function NewReview({ close }: { close: () => void }): VNode {
  const known = useQuery(reads.runners).data;
  const [runners, setRunners] = useState<string[]>([]);
  const start = async (fields: Fields): Promise<void> => {
    const review = await api.startReview({
      topic: fields("topic"),
      mode: fields("mode") as ReviewMode,
      runners,
      project: fields("project") || undefined,
      timeout: fields("timeout") || undefined,
    });
    go(link("reviews", review.id));
  };
  return (
    <FormDialog title="New review" submit="Start review" action={start} close={close}>
      <Field
        label="Topic"
        name="topic"
        rows={5}
        hint="What is to be decided, the options, and what matters. Its first line is the title."
        required
        autofocus
      />
      <Select label="Kind" name="mode" options={Object.entries(MODES)} />
      <Names
        label="Runners"
        hint="They share the three roles. With none ticked, the default takes them all."
        known={known}
        chosen={runners}
        choose={setRunners}
      />
      <ProjectSelect value="" none="None: they read no files" />
      <Field label="Time for each reviewer" name="timeout" kind="code" placeholder="10m" />
    </FormDialog>
  );
}
