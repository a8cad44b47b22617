import type { VNode } from "preact";
import { reads } from "../../api";
import { useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { Icon } from "../../ui/Icon";
import { PlanOrCancel, Standing } from "./Standing";

/** At the top of the Inbox, while the Steward is on. */
export function StewardLine(): VNode | null {
  const steward = useQuery(reads.steward).data;
  if (!steward || steward.state === "off") return null;
  return (
    <section class="steward-line row" aria-label="Steward">
      <div class="grow">
        <a class="covering row" href={link("steward")}>
          Steward
          <Icon name="chevron" />
        </a>
        <Standing steward={steward} />
      </div>
      <PlanOrCancel steward={steward} />
    </section>
  );
}

/** At its foot, while it is off. */
export function StewardOffLine(): VNode | null {
  if (useQuery(reads.steward).data?.state !== "off") return null;
  return (
    <a class="steward-off meta" href={link("steward")}>
      <Icon name="steward" />
      The Steward is off
    </a>
  );
}
