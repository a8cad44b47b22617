import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Item, reads } from "../../api";
import { useList } from "../../state/queries";
import { link } from "../../state/route";
import { Button } from "../../ui/Button";
import { Section } from "../../ui/Pane";
import { Ago } from "../../ui/Time";

/** The runs of an item that holds several, and which of them accepting would start. */
export interface Fold {
  chosen: number[];
  choose: (runs: number[]) => void;
}

/** The oldest is chosen at first. A run that joins later is never chosen unseen. */
export function useFold(item: Item): Fold | undefined {
  const [picked, choose] = useState<number[]>();
  if (item.count < 2 || item.resolution) return undefined;
  const chosen = picked?.filter((run) => item.runs.includes(run)) ?? item.runs.slice(0, 1);
  return { chosen, choose };
}

interface FoldedRunsProps {
  item: Item;
  fold: Fold;
  canChoose: boolean;
}

export function FoldedRuns({ item, fold: { chosen, choose }, canChoose }: FoldedRunsProps): VNode {
  const details = useList(reads.runs({ item: item.id, limit: 500 })).data;
  const hasAll = chosen.length === item.runs.length;
  const toggleAll = (
    <Button kind="quiet" onClick={() => choose(hasAll ? [] : item.runs)}>
      {hasAll ? "Select none" : "Select all"}
    </Button>
  );
  const isCut = item.count > item.runs.length;
  return (
    <Section
      title={isCut ? `The oldest ${item.runs.length} of ${item.count} runs` : `${item.count} runs`}
      actions={canChoose && toggleAll}
    >
      <ul class="rows">
        {item.runs.map((id) => {
          const run = details?.find((run) => run.id === id);
          const isChosen = chosen.includes(id);
          return (
            <li key={id} class="row">
              <label class="row grow">
                <input
                  type="checkbox"
                  hidden={!canChoose}
                  checked={isChosen}
                  onChange={() =>
                    choose(isChosen ? chosen.filter((run) => run !== id) : [...chosen, id])
                  }
                />
                <span class="grow">
                  {run?.about ?? `Run ${id}`}
                  {isChosen && run?.message && run.message !== item.body && (
                    <pre class="muted">{run.message}</pre>
                  )}
                </span>
              </label>
              <a class="meta" href={link("runs", id)}>
                {run ? <Ago time={run.created} /> : "Open"}
              </a>
            </li>
          );
        })}
      </ul>
    </Section>
  );
}
