// Statistics, number formatting and the Markdown table.

export function percentile(samples, percent) {
  const sorted = samples.toSorted((left, right) => left - right);
  return sorted[Math.min(sorted.length - 1, Math.floor((sorted.length * percent) / 100))];
}

export const median = (samples) => percentile(samples, 50);

/** Rounds to three significant digits, since results vary more than that between runs. */
export const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

export const count = (value) => value.toLocaleString("en");

/** A row is `{ work, ours, peers, target, met }`. */
export function table(rows) {
  const line = (cells) => `| ${cells.join(" | ")} |`;
  const verdict = (met) => (met === undefined ? "" : met ? "met" : "**missed**");
  return [
    line(["Work", "Nightdesk", "Beside it", "Target", "Result"]),
    "|---|---|---|---|---|",
    ...rows.map((row) => line([row.work, row.ours, row.peers, row.target, verdict(row.met)])),
  ].join("\n");
}
