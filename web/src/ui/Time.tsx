import type { VNode } from "preact";
import { Cell, useCell } from "../state/cell";
import { moment, relative } from "./format";

const ticks = new Cell(0);
setInterval(() => ticks.set(ticks.value + 1), 30_000);

/** Like "5 min ago", kept up to date. */
export function Ago({ time }: { time: string | number }): VNode {
  useCell(ticks);
  return (
    <time dateTime={new Date(time).toISOString()} title={moment(time)}>
      {relative(time, Date.now())}
    </time>
  );
}
