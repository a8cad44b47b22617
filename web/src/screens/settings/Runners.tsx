import type { VNode } from "preact";
import { type Account, api, type Runner, reads } from "../../api";
import { useQuery } from "../../state/queries";
import { Badge } from "../../ui/Badge";
import { moment } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Warnings } from "../../ui/Notice";
import { SwitchRow } from "../../ui/Switch";

const SANDBOXES: Record<string, string> = {
  none: "with no sandbox",
  system: "in a sandbox",
};

export function Runners(): VNode {
  return (
    <Loaded reading={useQuery(reads.runners)}>
      {(runners) => runners.map((runner) => <Shown key={runner.name} {...runner} />)}
    </Loaded>
  );
}

function Shown({ name, protocol, paused, sandbox, caveats, accounts }: Runner): VNode {
  const kind = protocol === "claude" ? "Claude Code" : "An ACP agent";
  const listed = accounts.filter(({ usage }) => accounts.length > 1 || usage !== "free");
  return (
    <section class="box stack tight" aria-label={name}>
      <SwitchRow
        label={name}
        hint={`${kind}, ${SANDBOXES[sandbox] ?? sandbox}. Off, the rules that use it are skipped.`}
        isOn={!paused}
        flip={() => api.changeSettings({ runners: { [name]: { paused: !paused } } })}
      />
      {listed.map((account) => (
        <Standing key={account.name} {...account} />
      ))}
      <Warnings warnings={caveats} />
    </section>
  );
}

function Standing({ name, usage, until }: Account): VNode {
  const isAtLimit = usage === "at_limit";
  return (
    <div class="row spread wrap">
      <span>Account {name}</span>
      {until ? (
        <Badge tone={isAtLimit ? "bad" : "warn"}>
          {isAtLimit ? "At" : "Near"} its limit until {moment(until)}
        </Badge>
      ) : (
        <Badge tone="good">Ready</Badge>
      )}
    </div>
  );
}
