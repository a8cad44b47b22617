import type { VNode } from "preact";
import { reads } from "../../api";
import { useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { Badge } from "../../ui/Badge";
import { capitalized } from "../../ui/format";
import { Section } from "../../ui/Pane";
import { ProjectTag } from "../../ui/Project";
import { outcomeOf } from "./kinds";

/** What a plan or a playbook's run proposed, and what became of each. */
export function Proposals({ ids }: { ids: number[] }): VNode | null {
  if (ids.length === 0) return null;
  return (
    <Section title="Proposals">
      <ul class="rows">
        {ids.map((id) => (
          <Row key={id} id={id} />
        ))}
      </ul>
    </Section>
  );
}

function Row({ id }: { id: number }): VNode {
  const item = useQuery(reads.item(id)).data;
  const isTaken = item?.resolution === "accepted" || item?.resolution === "done";
  return (
    <li>
      <a class="covering" href={link("inbox", id)}>
        {item?.title ?? `Item ${id}`}
      </a>
      {item && (
        <div class="meta">
          <Badge tone={isTaken ? "good" : item.resolution ? "plain" : "accent"}>
            {outcomeOf(item)}
          </Badge>
          <ProjectTag name={item.project} />
          {item.remark && <span class="grow clipped">{capitalized(item.remark)}</span>}
        </div>
      )}
    </li>
  );
}
