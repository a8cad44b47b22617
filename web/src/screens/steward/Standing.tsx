import "./steward.css";
import type { VNode } from "preact";
import { api, type Steward } from "../../api";
import { useControl } from "../../state/session";
import { ActionButton } from "../../ui/Button";
import { capitalized } from "../../ui/format";
import { Prose } from "../../ui/Text";
import { Ago } from "../../ui/Time";
import { effortOf, isAtWork } from "./words";

/** What the Steward is doing, its last plan and its next. */
export function Standing({ steward }: { steward: Steward }): VNode {
  const { state, last_plan: last, next_plan, warnings } = steward;
  return (
    <div class="steward-standing">
      {isAtWork(steward) && <small class="toned accent">{capitalized(state)}…</small>}
      {!last && <small>No plan yet</small>}
      {last?.state === "failed" && (
        <small class="toned bad">
          <Prose text={`The last plan failed: ${last.message}`} />
        </small>
      )}
      {last && last.state !== "working" && (
        <small>
          {last.state === "cancelled" ? "Cancelled" : "Last plan"} <Ago time={last.created} />
          {effortOf(last) && `: ${effortOf(last)}`}
        </small>
      )}
      {next_plan && (
        <small>
          Next plan <Ago time={next_plan} />
        </small>
      )}
      {warnings.map((warning) => (
        <small key={warning} class="toned warn">
          <Prose text={capitalized(warning)} />
        </small>
      ))}
    </div>
  );
}

export function PlanOrCancel({ steward }: { steward: Steward }): VNode | null {
  if (!useControl() || steward.state === "off") return null;
  return (
    <div class="above row">
      {isAtWork(steward) && (
        <ActionButton icon="stop" action={api.cancelSteward}>
          Cancel
        </ActionButton>
      )}
      {steward.state !== "planning" && <ActionButton action={api.planNow}>Plan now</ActionButton>}
    </div>
  );
}
