import type { VNode } from "preact";
import type { QueryResult } from "../state/queries";
import { Loaded } from "./Loaded";

interface RowsProps<T> {
  result: QueryResult<T[]>;
  empty: VNode;
  row: (item: T) => VNode;
}

/** Renders a query's items as a list, with loading, error and empty states. */
export function Rows<T>({ result, empty, row }: RowsProps<T>): VNode {
  return (
    <Loaded result={result}>
      {(items) => (items.length === 0 ? empty : <ul class="rows">{items.map(row)}</ul>)}
    </Loaded>
  );
}
