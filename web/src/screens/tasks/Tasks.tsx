import "./tasks.css";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, reads, type Task } from "../../api";
import { useList, useQuery } from "../../state/queries";
import { go, link } from "../../state/route";
import { useControl } from "../../state/session";
import { StateBadge } from "../../ui/Badge";
import { DialogButton, More } from "../../ui/Button";
import { Choices } from "../../ui/Choices";
import { FormDialog } from "../../ui/Dialog";
import { Field, type Fields } from "../../ui/Form";
import { Loaded } from "../../ui/Loaded";
import { Empty, Notice } from "../../ui/Notice";
import { Pane, Split } from "../../ui/Pane";
import { ProjectSelect, ProjectTag } from "../../ui/Project";
import { Ago } from "../../ui/Time";
import { TaskPane } from "./TaskPane";

type Shelf = "open" | "closed" | "advisers";

const SHELVES: [Shelf, string][] = [
  ["open", "Open"],
  ["closed", "Closed"],
  ["advisers", "Advisers"],
];

export function Tasks({ path: [part] }: { path: string[] }): VNode {
  const id = part ? Number(part) : undefined;
  const [shelf, setShelf] = useState<Shelf>("open");
  const reading = useList(shelf === "advisers" ? reads.advisers : reads.tasks(shelf === "open"));
  const working = useQuery(reads.status).data?.tasks_working;
  const newTask = useControl() && (
    <DialogButton icon="plus" hotkey="n" dialog={(close) => <NewTask close={close} />}>
      New task
    </DialogButton>
  );
  const empty = (
    <Empty
      icon="tasks"
      title={shelf === "advisers" ? "No advisers" : `No ${shelf} tasks`}
      hint={
        shelf === "advisers"
          ? "An adviser only reads. Each plan, playbook run, draft and reviewer has one."
          : "A task is one conversation with an agent, on a branch of its own. A rule, a card or you can start one."
      }
    />
  );
  const list = (
    <Pane
      title="Tasks"
      summary={working ? `${working} working` : undefined}
      body="full"
      actions={newTask}
      toolbar={<Choices label="Show" options={SHELVES} value={shelf} choose={setShelf} />}
    >
      <Loaded reading={reading}>
        {(tasks) => (tasks.length ? <Entries tasks={tasks} current={id} /> : empty)}
      </Loaded>
      <More more={reading.more} />
    </Pane>
  );
  const known = reading.data?.find((task) => task.id === id);
  return (
    <Split
      list={list}
      detail={id === undefined ? undefined : <TaskPane key={id} id={id} known={known} />}
      placeholder={<Empty icon="tasks" title="Pick a task to follow it" />}
    />
  );
}

function Entries({ tasks, current }: { tasks: Task[]; current?: number }): VNode {
  return (
    <ul class="task-list">
      {tasks.map((task) => (
        <li key={task.id}>
          <a
            class="entry"
            href={link("tasks", task.id)}
            aria-current={task.id === current || undefined}
          >
            <div class="grow">
              <div class="row">
                <span class="entry-title">{task.title}</span>
                <StateBadge state={task.state} />
              </div>
              <div class="meta">
                <ProjectTag name={task.project} />
                <span class="grow clipped">
                  {(task.message ?? task.last_message)?.slice(0, 120)}
                </span>
                <Ago time={task.updated} />
              </div>
            </div>
          </a>
        </li>
      ))}
    </ul>
  );
}

function NewTask({ close }: { close: () => void }): VNode {
  const hasNoProject = useQuery(reads.projects).data?.length === 0;
  const start = async (fields: Fields): Promise<void> => {
    const task = await api.startTask({ project: fields("project"), prompt: fields("prompt") });
    go(link("tasks", task.id));
  };
  return (
    <FormDialog
      title="New task"
      submit="Start task"
      action={start}
      close={close}
      disabled={hasNoProject}
    >
      <Field label="What should the agent do?" name="prompt" rows={6} required autofocus />
      {hasNoProject ? (
        <Notice>
          An agent works in a project. <a href={link("settings", "projects")}>Add one</a> first.
        </Notice>
      ) : (
        <ProjectSelect />
      )}
    </FormDialog>
  );
}
