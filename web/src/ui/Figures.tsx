import type { VNode } from "preact";
import type { Figure } from "../api";

export function Figures({ figures }: { figures: Figure[] }): VNode {
  return (
    <dl class="figures">
      {figures.map(({ label, value, note }, index) => (
        <div key={index} class="box">
          <dt class="meta">{label}</dt>
          <dd>
            <strong class="headline">{value}</strong>
            {note && <small>{note}</small>}
          </dd>
        </div>
      ))}
    </dl>
  );
}
