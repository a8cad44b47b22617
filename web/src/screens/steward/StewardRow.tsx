import type { VNode } from "preact";
import { api, reads } from "../../api";
import { useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { useControl } from "../../state/session";
import { Badge } from "../../ui/Badge";
import { Switch } from "../../ui/Switch";
import { PlanOrCancel, Standing } from "./Standing";

/** Among the rules. Its switch is that of the schedule. */
export function StewardRow(): VNode | null {
  const steward = useQuery(reads.steward).data;
  const hasControl = useControl();
  if (!steward) return null;
  const [isOff, isScheduled] = [steward.state === "off", Boolean(steward.schedule)];
  return (
    <section class="steward-row box above" aria-label="Steward">
      <div>
        <a class="covering" href={link("steward")}>
          Steward
        </a>
        <div class="meta">
          {isOff ? "Plans your day" : `${steward.schedule ?? "Only when asked"} → plan`}
        </div>
      </div>
      {isOff || !hasControl ? (
        <Badge tone={isOff ? "plain" : "good"}>{isOff ? "Off" : "On"}</Badge>
      ) : (
        <Switch
          label="Plan on schedule"
          isOn={isScheduled}
          flip={() => api.changeSettings({ steward: { scheduled: !isScheduled } })}
        />
      )}
      {!isOff && <Standing steward={steward} />}
      <PlanOrCancel steward={steward} />
    </section>
  );
}
