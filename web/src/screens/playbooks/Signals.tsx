import type { VNode } from "preact";
import type { Json } from "../../api";
import { TRACKER_TITLES } from "../../api/trackers";
import { Button } from "../../ui/Button";
import { Checkbox, CheckboxGroup } from "../../ui/Checkbox";
import { Field, Select } from "../../ui/Form";
import { textAt } from "../rules/document";
import { bindField, type RuleSection, withKeys } from "./playbook";

const KINDS: [Json, string][] = [
  [{ type: "review_requests" }, "Reviews requested from me"],
  [{ type: "my_pull_requests" }, "My pull requests, with checks and comments"],
  [{ type: "branches" }, "Branches and their merge status"],
];

const TRACKER_OPTIONS: [string, string][] = [["", "Default"], ...Object.entries(TRACKER_TITLES)];

const TICKETS = { type: "tickets" };

interface SignalsProps {
  signals: Json[];
  /** The names of the outputs of the rule's earlier steps. */
  outputs?: string[];
  change: (signals: Json[]) => void;
}

export function Signals({ signals, outputs = [], change }: SignalsProps): VNode {
  const checkbox = ([kind, label]: [Json, string]): VNode => {
    const matches = (signal: Json): boolean =>
      signal.type === kind.type && signal.name === kind.name;
    return (
      <Checkbox
        key={label}
        label={label}
        isOn={signals.some(matches)}
        onChange={(isOn) =>
          change(isOn ? [...signals, kind] : signals.filter((signal) => !matches(signal)))
        }
      />
    );
  };
  const ticketQueries = signals.filter((signal) => signal.type === TICKETS.type);
  const sectionOf = (query: Json): RuleSection => ({
    keys: query,
    set: (keys) =>
      change(signals.map((signal) => (signal === query ? withKeys(signal, [], keys) : signal))),
  });
  return (
    <CheckboxGroup
      label="Signals"
      hint="Data fetched before each run. A signal is skipped if its service is not connected."
    >
      {outputs.map((name) =>
        checkbox([{ type: "output", name }, `Output “${name}” of an earlier step`]),
      )}
      {KINDS.map(checkbox)}
      {checkbox([{ ...TICKETS }, "Tickets"])}
      {ticketQueries.length > 0 && (
        <div class="queries stack tight">
          {ticketQueries.map((query, index) => (
            <TicketQuery
              key={`${index} of ${ticketQueries.length}`}
              query={sectionOf(query)}
              remove={() => change(signals.filter((signal) => signal !== query))}
            />
          ))}
          <Button kind="quiet" icon="plus" onClick={() => change([...signals, { ...TICKETS }])}>
            Add a query
          </Button>
        </div>
      )}
    </CheckboxGroup>
  );
}

function TicketQuery({ query, remove }: { query: RuleSection; remove: () => void }): VNode {
  return (
    <div class="query box">
      <Select
        label="Tracker"
        name="tracker"
        value={textAt(query.keys, "tracker") ?? ""}
        options={TRACKER_OPTIONS}
        onChange={(tracker) => query.set({ tracker })}
      />
      <Button kind="quiet" icon="trash" label="Remove this query" onClick={remove} />
      <Field
        label="Query"
        kind="code"
        {...bindField(query, "query")}
        placeholder="My open tickets"
      />
    </div>
  );
}
