import type { VNode } from "preact";
import type { Json } from "../../api";
import { Button } from "../../ui/Button";
import { Field, Select } from "../../ui/Form";
import { Tick, TickGroup } from "../../ui/Ticks";
import { textAt } from "../rules/document";
import { bound, type Part, withKeys } from "./playbook";

const KINDS: [Json, string][] = [
  [{ type: "review_requests" }, "Reviews that are asked of me"],
  [{ type: "my_pull_requests" }, "My pull requests, with checks and comments"],
  [{ type: "branches" }, "Branches, and whether each is merged"],
];

const TRACKERS: [string, string][] = [
  ["", "The default"],
  ["github", "GitHub"],
  ["gitlab", "GitLab"],
  ["jira", "Jira"],
  ["linear", "Linear"],
];

const TICKETS = { type: "tickets" };

interface SignalsProps {
  signals: Json[];
  /** What the rule's earlier steps give. */
  outputs?: string[];
  change: (signals: Json[]) => void;
}

export function Signals({ signals, outputs = [], change }: SignalsProps): VNode {
  const tick = ([kind, label]: [Json, string]): VNode => {
    const isIt = (one: Json): boolean => one.type === kind.type && one.name === kind.name;
    return (
      <Tick
        key={label}
        label={label}
        isOn={signals.some(isIt)}
        onChange={(isOn) => change(isOn ? [...signals, kind] : signals.filter((one) => !isIt(one)))}
      />
    );
  };
  const queries = signals.filter((one) => one.type === TICKETS.type);
  const partOf = (query: Json): Part => ({
    keys: query,
    set: (keys) => change(signals.map((one) => (one === query ? withKeys(one, [], keys) : one))),
  });
  return (
    <TickGroup label="Signals" hint="Fetched before each run. One that is not connected drops out.">
      {outputs.map((name) => tick([{ type: "output", name }, `What the step “${name}” gave`]))}
      {KINDS.map(tick)}
      {tick([{ ...TICKETS }, "Tickets"])}
      {queries.length > 0 && (
        <div class="queries stack tight">
          {queries.map((query, at) => (
            <TicketQuery
              key={`${at} of ${queries.length}`}
              query={partOf(query)}
              remove={() => change(signals.filter((one) => one !== query))}
            />
          ))}
          <Button kind="quiet" icon="plus" onClick={() => change([...signals, { ...TICKETS }])}>
            Another query
          </Button>
        </div>
      )}
    </TickGroup>
  );
}

function TicketQuery({ query, remove }: { query: Part; remove: () => void }): VNode {
  return (
    <div class="query box">
      <Select
        label="Tracker"
        name="tracker"
        value={textAt(query.keys, "tracker") ?? ""}
        options={TRACKERS}
        onChange={(tracker) => query.set({ tracker })}
      />
      <Button kind="quiet" icon="trash" label="Remove this query" onClick={remove} />
      <Field
        label="Query"
        kind="code"
        {...bound(query, "query")}
        placeholder="Mine, and not done"
      />
    </div>
  );
}
