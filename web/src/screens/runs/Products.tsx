import type { VNode } from "preact";
import { type List, type Run, reads } from "../../api";
import { useList, useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { LinkButton } from "../../ui/Button";

/** Leads from a run to its plan, report or review. A push about one of those opens the run. */
export function Products({ run: { id, steps } }: { run: Run }): VNode {
  const has = (type: string): boolean => steps.some((step) => step.type === type);
  return (
    <div class="products row wrap">
      {has("steward") && (
        <Links run={id} list={reads.plans} name="plan" at={["steward", "plans"]} />
      )}
      {has("playbook") && (
        <Links run={id} list={reads.reports({ run: id })} name="report" at={["reports"]} />
      )}
      {has("review") && <Links run={id} list={reads.reviews} name="review" at={["reviews"]} />}
    </div>
  );
}

export function ProductsOf({ id }: { id: number }): VNode | null {
  const run = useQuery(reads.run(id)).data;
  return run ? <Products run={run} /> : null;
}

interface LinksProps {
  run: number;
  list: List<{ id: number; run: number }>;
  name: string;
  at: string[];
}

function Links({ run, list, name, at }: LinksProps): VNode {
  const made = useList(list).data?.filter((one) => one.run === run);
  return (
    <>
      {made?.map(({ id }) => (
        <LinkButton key={id} href={link(...at, id)}>
          Open {name} {id}
        </LinkButton>
      ))}
    </>
  );
}
