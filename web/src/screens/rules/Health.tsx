import type { VNode } from "preact";
import type { Source, Status } from "../../api";
import { StateBadge } from "../../ui/Badge";
import { Problems } from "../../ui/Form";
import { moment, words } from "../../ui/format";
import { Notice } from "../../ui/Notice";
import { Prose } from "../../ui/Text";
import { Ago } from "../../ui/Time";

/** Why rules that are on may do nothing. */
export function Hindrances({ status }: { status: Status }): VNode {
  const { quiet_until, config_problem, broken_rule_files, tasks_today, tasks_per_day } = status;
  return (
    <div class="stack tight hindrances">
      {quiet_until && <Notice>Quiet hours block runs until {moment(quiet_until)}.</Notice>}
      {tasks_per_day > 0 && tasks_today >= tasks_per_day && (
        <Notice tone="warn">
          Today's {tasks_per_day} tasks are used up. More will be blocked.
        </Notice>
      )}
      {config_problem && (
        <Notice tone="bad">
          <Prose text={`The settings file is not in force: ${config_problem}`} />
        </Notice>
      )}
      {broken_rule_files.map(({ file, problems }) => (
        <Notice key={file} tone="bad">
          <strong>{file} is not in force.</strong>
          <Problems problems={problems} />
        </Notice>
      ))}
      {status.sources
        .filter(({ state }) => state === "failing" || state === "rate_limited")
        .map(({ name, state, message, next_attempt }) => (
          <Notice key={name} tone={state === "failing" ? "bad" : "warn"}>
            <strong>{name}: </strong>
            <Prose text={message} />{" "}
            {next_attempt && (
              <small>
                Next try: <Ago time={next_attempt} />
              </small>
            )}
          </Notice>
        ))}
    </div>
  );
}

export function Sources({ sources }: { sources: Source[] }): VNode | null {
  if (sources.length === 0) return null;
  return (
    <ul class="row wrap" aria-label="Sources">
      {sources.map(({ name, state, message }) => (
        <li key={name} title={message}>
          <StateBadge state={state} label={`${name}: ${words(state)}`} />
        </li>
      ))}
    </ul>
  );
}
