import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, type Backtest, type DryRun, type Json, type Trial } from "../../api";
import { StateBadge } from "../../ui/Badge";
import { Chart } from "../../ui/Bars";
import { Choices } from "../../ui/Choices";
import { Field, type Fields, Form, Select } from "../../ui/Form";
import { capitalized, count, moment, words } from "../../ui/format";
import { Icon } from "../../ui/Icon";
import { Warnings } from "../../ui/Notice";
import { Section } from "../../ui/Pane";
import { Prose, Text } from "../../ui/Text";

type Mode = "recent" | "made-up" | "past";

const MODES: [Mode, string][] = [
  ["recent", "Recent events"],
  ["made-up", "My own"],
  ["past", "Backtest"],
];
const PERIODS = [1, 7, 30, 90].map((days): [string, string] => [`${days}d`, count(days, "day")]);
const MOST_BACKTESTED_SHOWN = 20;

function parseEvent(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`the data is not JSON (${error}).`);
  }
}

/** Dry runs and backtests of a saved rule, by its id, or of one that is being written. */
export function Trials({ rule }: { rule: string | Json }): VNode {
  const [mode, setMode] = useState<Mode>("recent");
  const [result, setResult] = useState<DryRun>();
  const run = async (fields: Fields): Promise<void> => {
    setResult(undefined);
    const event = mode === "made-up" ? parseEvent(fields("event")) : undefined;
    const period = mode === "past" && { since: fields("since"), limit: MOST_BACKTESTED_SHOWN };
    setResult(await api.dryRun({ rule, event, ...period }));
  };
  return (
    <>
      <Section title="See what it would do. Nothing is started or sent.">
        <div class="box">
          <Form submit={mode === "past" ? "Start backtest" : "Dry run"} action={run}>
            <Choices label="Try it on" options={MODES} value={mode} choose={setMode} />
            {mode === "made-up" && (
              <Field
                label="The event's data, as JSON"
                name="event"
                kind="code"
                rows={4}
                value="{}"
              />
            )}
            {mode === "past" && (
              <Select label="How far back" name="since" options={PERIODS} value="7d" />
            )}
          </Form>
        </div>
      </Section>
      {result && (
        <section class="stack" aria-label="Result">
          <p class="muted" role="status">
            <Prose text={capitalized(result.note)} />
          </p>
          <Warnings warnings={result.warnings} />
          {result.backtest && <Summary backtest={result.backtest} />}
          {result.items.toReversed().map((trial, at) => (
            <Decision key={at} trial={trial} />
          ))}
        </section>
      )}
    </>
  );
}

function Summary({ backtest: { total, days, against } }: { backtest: Backtest }): VNode {
  const reasons = Object.entries(total.reasons).map(([why, times]) => `${words(why)} (${times})`);
  const bars = days.map(({ date, ran, blocked, skipped }) => ({
    label: date,
    ran,
    blocked,
    skipped,
  }));
  return (
    <div class="stack tight">
      <p>
        <strong>
          It would have run for {total.ran} of {count(total.events, "event")}.
        </strong>{" "}
        {reasons.length > 0 && `Held back by: ${reasons.join(", ")}.`}
      </p>
      <Chart title="Events by the day" bars={bars} />
      {against && (
        <p>
          Against version {against.version}, which is on: {against.newly_run} would newly run,{" "}
          {against.no_longer_run} would no longer run, and {against.run_differently} would run with
          other steps.
        </p>
      )}
    </div>
  );
}

function Decision({ trial }: { trial: Trial }): VNode {
  const { outcome, about, event, time, message, conditions, steps } = trial;
  const wouldRun = outcome === "ran";
  return (
    <article class="box stack tight">
      <div class="row">
        <h3 class="grow">{about ?? event}</h3>
        <StateBadge state={outcome} label={wouldRun ? "Would run" : `Would be ${outcome}`} />
      </div>
      <small>{moment(time)}</small>
      {message && conditions.every(({ holds }) => holds) && <Prose text={capitalized(message)} />}
      {conditions.map(({ field, needs, saw, holds }) => (
        <div key={field} class="row condition">
          <span
            class={`toned ${holds ? "good" : "bad"}`}
            role="img"
            aria-label={holds ? "Holds" : "Fails"}
          >
            <Icon name={holds ? "check" : "close"} />
          </span>
          <span>
            <Prose text={needs} /> <span class="muted">(saw {saw})</span>
          </span>
        </div>
      ))}
      {outcome !== "skipped" &&
        steps.map((step, at) => (
          <div key={at} class="row condition">
            <span class="toned plain">
              <Icon name="chevron" />
            </span>
            <Text text={step} />
          </div>
        ))}
    </article>
  );
}
