import type { VNode } from "preact";
import { api, reads, type Task } from "../../api";
import { useAction } from "../../state/actions";
import { useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { useControl } from "../../state/session";
import { StateBadge } from "../../ui/Badge";
import { ActionButton, Button, DialogButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { submitOnModEnter } from "../../ui/Form";
import { capitalized, count, spent } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";
import { Pane } from "../../ui/Pane";
import { ProjectTag } from "../../ui/Project";
import { Outside, Prose } from "../../ui/Text";
import { useDraft } from "../../ui/useDraft";
import { Answers } from "../inbox/Answers";
import { Body } from "../inbox/ItemPane";
import { RuleLink } from "../rules/RuleLink";
import { ProductsOf } from "../runs/Products";
import { Transcript } from "./Transcript";

export function TaskPane({ id, known }: { id: number; known: Task | undefined }): VNode {
  const reading = useQuery(reads.task(id));
  const task = known ?? reading.data;
  const canAct = useControl() && task && task.state !== "closed";
  return (
    <Pane
      title={`${task?.purpose ? "Conversation" : "Task"} ${id}`}
      back={link("tasks")}
      actions={canAct && <Controls task={task} />}
      footer={canAct && <FollowUp id={id} />}
    >
      <Loaded reading={{ ...reading, data: task }}>{(task) => <Shown task={task} />}</Loaded>
    </Pane>
  );
}

function Controls({ task: { id, state, purpose } }: { task: Task }): VNode {
  const confirm = (close: () => void): VNode => (
    <FormDialog
      title="Close this task?"
      submit="Close task"
      action={() => api.closeTask(id)}
      close={close}
    >
      <p>
        The agent stops and takes no more follow-ups.{" "}
        {purpose ? "What it handed in is kept." : "Its commits and files are kept."}
      </p>
    </FormDialog>
  );
  return (
    <>
      {state !== "idle" && state !== "failed" && (
        <ActionButton icon="stop" action={() => api.stopTask(id)}>
          Stop
        </ActionButton>
      )}
      <DialogButton kind="quiet" dialog={confirm}>
        Close task
      </DialogButton>
    </>
  );
}

function Shown({ task }: { task: Task }): VNode {
  const hasControl = useControl();
  const requests = useQuery(reads.openItems).data?.filter(
    (item) => item.kind === "permission" && item.task === task.id,
  );
  return (
    <>
      <div class="stack tight">
        <h2 class="headline">{task.title}</h2>
        <div class="meta">
          <StateBadge state={task.state} />
          {task.purpose && <span>{capitalized(task.purpose)}, read-only</span>}
          <ProjectTag name={task.project} />
          {spent(task) && <span>{spent(task)}</span>}
          <RuleLink id={task.rule} />
          <span>
            {[task.runner, task.account].filter((name) => name && name !== "default").join(", ")}
          </span>
          {task.branch && <span class="code">{task.branch}</span>}
          {task.pull_request && <Outside href={task.pull_request}>Pull request</Outside>}
        </div>
        {task.purpose ? <ProductsOf id={task.run} /> : <ChangedFiles id={task.id} />}
      </div>
      <Transcript id={task.id} foldsPrompts={Boolean(task.purpose)}>
        {task.message && (
          <Notice tone={task.state === "failed" ? "bad" : "plain"}>
            <Prose text={capitalized(task.message)} />
          </Notice>
        )}
        {task.state === "working" && <p class="muted">The agent is working…</p>}
        {requests?.map((item) => (
          <section
            key={item.id}
            class="request box stack tight"
            aria-label="The agent waits for you"
          >
            <h3>{item.title}</h3>
            <Body item={item} />
            {hasControl && <Answers item={item} />}
          </section>
        ))}
      </Transcript>
    </>
  );
}

function ChangedFiles({ id }: { id: number }): VNode | null {
  const files = useQuery(reads.changedFiles(id)).data;
  if (!files?.length) return null;
  return (
    <details>
      <summary>{count(files.length, "changed file")}</summary>
      <ul class="rows code">
        {files.map(({ path, lines_added, lines_removed, untracked }) => (
          <li key={path} class="row">
            <span class="grow">{path}</span>
            {typeof lines_added === "number" ? (
              <>
                <span class="toned good">+{lines_added}</span>
                <span class="toned bad">−{lines_removed}</span>
              </>
            ) : (
              <span class="muted">{untracked ? "new" : "binary"}</span>
            )}
          </li>
        ))}
      </ul>
    </details>
  );
}

function FollowUp({ id }: { id: number }): VNode {
  const [text = "", setText] = useDraft<string>(`follow-up ${id}`);
  const { isBusy, run } = useAction();
  const send = (event: Event): void => {
    event.preventDefault();
    if (text.trim()) void run(() => api.followUp(id, text).then(() => setText(undefined)));
  };
  return (
    <form class="follow-up row" onSubmit={send}>
      <textarea
        aria-label="Follow-up"
        placeholder="Tell the agent more"
        rows={Math.min(text.split("\n").length, 6)}
        value={text}
        readOnly={isBusy}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={submitOnModEnter}
      />
      <Button
        submits
        kind="primary"
        icon="send"
        label="Send"
        isBusy={isBusy}
        disabled={!text.trim()}
      />
    </form>
  );
}
