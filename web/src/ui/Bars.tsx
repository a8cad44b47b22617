import type { VNode } from "preact";

type Series = "ran" | "blocked" | "failed" | "skipped";

export interface Bar extends Partial<Record<Series, number>> {
  label: string;
}

const SERIES: Series[] = ["ran", "blocked", "failed", "skipped"];

function total(bars: Bar[], series: Series[]): number {
  return bars.flatMap((bar) => series.map((name) => bar[name] ?? 0)).reduce((a, b) => a + b, 0);
}

function describeTotals(bars: Bar[]): string {
  const present = SERIES.filter((series) => total(bars, [series]) > 0);
  return present.map((series) => `${total(bars, [series])} ${series}`).join(", ") || "no runs";
}

/** A stacked bar chart of outcomes over time. */
export function Bars({ title, bars }: { title: string; bars: Bar[] }): VNode {
  const highest = Math.max(2, ...bars.map((bar) => total([bar], SERIES)));
  return (
    <div class="bars" role="img" aria-label={`${title}: ${describeTotals(bars)}`}>
      {bars.map((bar) => (
        <div key={bar.label} title={`${bar.label}: ${describeTotals([bar])}`}>
          {SERIES.filter((series) => bar[series]).map((series) => (
            <i key={series} class={series} style={{ "--share": (bar[series] ?? 0) / highest }} />
          ))}
        </div>
      ))}
    </div>
  );
}

/** A large `Bars` with axis labels and totals. */
export function Chart({ title, bars }: { title: string; bars: Bar[] }): VNode {
  if (total(bars, SERIES) === 0) return <p class="box muted">No activity in this period.</p>;
  return (
    <figure class="chart box stack tight">
      <Bars title={title} bars={bars} />
      <div class="row spread">
        <small>{bars[0]?.label}</small>
        <small>{bars.at(-1)?.label}</small>
      </div>
      <figcaption class="row wrap">
        {SERIES.filter((series) => bars[0]?.[series] !== undefined).map((series) => (
          <span key={series} class="legend">
            <i class={series} /> {total(bars, [series])} {series}
          </span>
        ))}
      </figcaption>
    </figure>
  );
}
