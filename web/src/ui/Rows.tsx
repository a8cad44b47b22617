import type { VNode } from "preact";
import type { Reading } from "../state/queries";
import { Loaded } from "./Loaded";

interface RowsProps<T> {
  reading: Reading<T[]>;
  empty: VNode;
  row: (one: T) => VNode;
}

/** A list that is read from the daemon. */
export function Rows<T>({ reading, empty, row }: RowsProps<T>): VNode {
  return (
    <Loaded reading={reading}>
      {(all) => (all.length === 0 ? empty : <ul class="rows">{all.map(row)}</ul>)}
    </Loaded>
  );
}
