// From sending an event to the start of its action, at a steady rate.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { CHANNELS, event, rule } from "../chat.mjs";
import { nightdesk } from "../servers/nightdesk.mjs";
import { figure, median, percentile } from "../table.mjs";

const PER_SECOND = 100;
const EVENTS = 2000;
/** Several rounds, since one stall of a shared disk can determine a round's p99. */
const ROUNDS = 3;

const wallClock = () => performance.timeOrigin + performance.now();

/** Each event matches a rule, and is sent without waiting for the previous response. */
async function send(server) {
  const began = performance.now();
  const posts = [];
  for (let number = 0; number < EVENTS; number++) {
    await sleep(Math.max(0, began + (number * 1000) / PER_SECOND - performance.now()));
    const next = event("steady", number, { channel: CHANNELS[number % 100], user: "U1" });
    const sent = wallClock();
    posts.push(server.post(next).then((ok) => ({ id: next.id, ok, sent, answered: wallClock() })));
  }
  const responses = await Promise.all(posts);
  assert(responses.every(({ ok }) => ok));
  await server.settle();
  return responses;
}

/** A card is on disk before the response is sent, so the response time is an upper bound. */
async function cardLatencies() {
  const server = await nightdesk();
  await server.start();
  const posts = await send(server);
  assert.equal(server.acted().length, EVENTS);
  await server.stop();
  return posts.map(({ sent, answered }) => answered - sent);
}

/** The command reads the clock itself, so the time includes starting a shell and `date`. */
async function commandLatencies() {
  const actions = [{ type: "run", shell: "date +%s%N", in: "checkout" }];
  const server = await nightdesk(CHANNELS.map((name) => rule(name, { project: "app", actions })));
  await server.start();
  const posts = await send(server);
  const started = new Map();
  for (let cursor = ""; cursor !== null; ) {
    const page = await server.ask("GET", `/v1/runs?limit=500${cursor && `&cursor=${cursor}`}`);
    for (const run of page.items) {
      assert.equal(run.outcome, "ran", run.message);
      started.set(run.event, Number(run.steps[0].value) / 1e6);
    }
    cursor = page.next;
  }
  assert.equal(started.size, EVENTS);
  await server.stop();
  return posts.map(({ id, sent }) => started.get(id) - sent);
}

async function row(what, round) {
  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push(await round());
  const p99s = rounds.map((times) => percentile(times, 99));
  const p99 = median(p99s);
  const worst = Math.max(...p99s);
  const typical = median(rounds.flat());
  return {
    work: `Event to ${what}, at ${PER_SECOND}/s`,
    ours: `p99 ${figure(p99)} ms (worst round ${figure(worst)}), median ${figure(typical)} ms`,
    target: "p99 under 10 ms",
    met: p99 < 10,
  };
}

export async function measure() {
  return [
    await row("a card on disk", cardLatencies),
    await row("a running command", commandLatencies),
  ];
}
