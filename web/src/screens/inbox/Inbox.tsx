import "./inbox.css";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Item, reads, type Shelf } from "../../api";
import { type Cell, remembered, useCell } from "../../state/cell";
import { isWide } from "../../state/device";
import { useList, useQuery } from "../../state/queries";
import { isAt, link, redirect } from "../../state/route";
import { Badge } from "../../ui/Badge";
import { LinkButton, More } from "../../ui/Button";
import { Choices } from "../../ui/Choices";
import { count } from "../../ui/format";
import { Icon } from "../../ui/Icon";
import { Loaded } from "../../ui/Loaded";
import { Empty } from "../../ui/Notice";
import { Pane, Split } from "../../ui/Pane";
import { StewardLine, StewardOffLine } from "../steward/StewardLine";
import { Entries, Groups } from "./Entries";
import { ItemPane } from "./ItemPane";
import { grouped } from "./kinds";

const chosenProject = remembered<string | null>("inbox.project", null);
const showsInformation = remembered("inbox.information", false);
const showsCleared = remembered("inbox.cleared", true);

const SHELVES: [Shelf, string][] = [
  ["open", "Open"],
  ["snoozed", "Snoozed"],
  ["answered", "Answered"],
];

export function Inbox({ path: [part] }: { path: string[] }): VNode {
  const id = part ? Number(part) : undefined;
  const [shelf, setShelf] = useState<Shelf>("open");
  const reading = useQuery(reads.openItems);
  const all = reading.data ?? [];
  const projects = [...new Set(all.flatMap((item) => item.project ?? []))].sort();
  const chosen = useCell(chosenProject);
  const project = projects.length > 1 && chosen && projects.includes(chosen) ? chosen : null;
  const items = all.filter((item) => !project || item.project === project);

  const isUnfolded = useCell(showsInformation);
  const listed = shelf === "open" ? items.filter((item) => item.decision || isUnfolded) : [];
  // Opening a report marks it as read, so only the person opens one.
  const order = grouped(listed.filter((item) => item.kind !== "report")).flatMap((group) =>
    group.items.map((item) => item.id),
  );

  // The address holds the item, so that one which arrives cannot slip under the pointer.
  const first = useCell(isWide) && id === undefined && !reading.isKept ? order[0] : undefined;
  useEffect(() => {
    if (first !== undefined && isAt(link("inbox"))) redirect(link("inbox", first));
  }, [first]);

  const moveOn = (): void => {
    if (id === undefined || !isAt(link("inbox", id))) return;
    const at = order.indexOf(id);
    const next = isWide.value ? (order[at + 1] ?? order[at - 1]) : undefined;
    redirect(next === undefined ? link("inbox") : link("inbox", next));
  };

  const toolbar = (
    <>
      <Choices label="Show" options={SHELVES} value={shelf} choose={setShelf} />
      {shelf === "open" && projects.length > 1 && <ProjectChips {...{ all, projects, project }} />}
    </>
  );
  const list = (
    <Pane title="Inbox" body="full" toolbar={toolbar}>
      {shelf === "open" ? (
        <>
          <StewardLine />
          <Loaded reading={reading}>{() => <OpenItems items={items} current={id} />}</Loaded>
          <Cleared project={project} current={id} />
          <StewardOffLine />
        </>
      ) : (
        <PutAway shelf={shelf} current={id} />
      )}
    </Pane>
  );
  const known = all.find((item) => item.id === id);
  return (
    <Split
      list={list}
      detail={id === undefined ? undefined : <ItemPane key={id} {...{ id, known, moveOn }} />}
      placeholder={<Empty icon="inbox" title="No item is open" />}
    />
  );
}

interface ProjectChipsProps {
  all: Item[];
  projects: string[];
  project: string | null;
}

function ProjectChips({ all, projects, project }: ProjectChipsProps): VNode {
  const chip = (name: string): [string, string] => [
    name,
    `${name} (${all.filter((item) => item.project === name).length})`,
  ];
  return (
    <Choices<string | null>
      label="Project"
      look="chips"
      options={[[null, `Every project (${all.length})`], ...projects.map(chip)]}
      value={project}
      choose={(name) => chosenProject.set(name)}
    />
  );
}

function OpenItems({ items, current }: { items: Item[]; current?: number }): VNode {
  const decisions = items.filter((item) => item.decision);
  const information = items.filter((item) => !item.decision);
  const hasNoPushes = useQuery(reads.pushSetup).data?.subscription === null;
  const failures = information.filter((item) => item.kind === "failed").length;
  const reports = information.filter((item) => item.kind === "report").length;
  return (
    <>
      {decisions.length === 0 && (
        <Empty
          icon="moon"
          title="No decision is waiting"
          hint="Proposals, questions, blocked runs and rules to approve will show here."
        >
          {hasNoPushes && <LinkButton href={link("settings")}>Set up pushes</LinkButton>}
        </Empty>
      )}
      <Groups items={decisions} current={current} />
      {information.length > 0 && (
        <Fold
          title={`Good to know (${information.length})`}
          isOpen={showsInformation}
          badges={
            <>
              {reports > 0 && <Badge tone="accent">{count(reports, "report")}</Badge>}
              {failures > 0 && <Badge tone="bad">{failures} failed</Badge>}
            </>
          }
        >
          <Groups items={information} current={current} />
        </Fold>
      )}
    </>
  );
}

function Cleared({ project, current }: { project: string | null; current?: number }): VNode | null {
  const { data = [], more } = useList(reads.shelf("cleared"));
  const items = data.filter((item) => !project || item.project === project);
  if (items.length === 0) return null;
  return (
    <Fold title={`Cleared by playbooks (${items.length})`} isOpen={showsCleared}>
      <Entries items={items} current={current} />
      <More more={more} />
    </Fold>
  );
}

interface FoldProps {
  title: string;
  isOpen: Cell<boolean>;
  badges?: VNode;
  children: ComponentChildren;
}

function Fold({ title, isOpen, badges, children }: FoldProps): VNode {
  const isShown = useCell(isOpen);
  return (
    <>
      <button
        type="button"
        class="fold row"
        aria-expanded={isShown}
        onClick={() => isOpen.set(!isShown)}
      >
        <Icon name="chevron" />
        <span class="grow strong">{title}</span>
        {badges}
      </button>
      {isShown && children}
    </>
  );
}

function PutAway({ shelf, current }: { shelf: Shelf; current?: number }): VNode {
  const reading = useList(reads.shelf(shelf));
  const hint =
    shelf === "snoozed"
      ? "A snoozed item waits here until 08:00 on the next working day."
      : "Here you will see how each item ended.";
  return (
    <Loaded reading={reading}>
      {(items) => (
        <div class="group">
          {items.length === 0 && <Empty icon="clock" title={`Nothing is ${shelf}`} hint={hint} />}
          <Entries items={items} current={current} />
          <More more={reading.more} />
        </div>
      )}
    </Loaded>
  );
}
