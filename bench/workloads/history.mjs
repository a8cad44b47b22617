// Reading and starting with a long history. Every event has a run: half of them added a card,
// and the other half are blocked by one rule's throttle and wait in one Inbox item.
import assert from "node:assert/strict";
import { CHANNELS, event, rule } from "../chat.mjs";
import { nightdesk } from "../servers/nightdesk.mjs";
import { count, figure, median } from "../table.mjs";

const SIZES = [100_000, 1_000_000];
const BATCH = 1000;
const ROUNDS = 21;
const [FLOODED, UNUSED, ...BUSY] = CHANNELS;

async function serverWithHistory(size) {
  const throttled = rule(FLOODED, { throttle: { max: 1, per: "1d" } });
  const server = await nightdesk([throttled, rule(UNUSED), ...BUSY.map((name) => rule(name))]);
  await server.start();
  const make = (number) => {
    const channel = number % 2 ? FLOODED : BUSY[(number / 2) % BUSY.length];
    return event("past", number, { channel, user: "U1" });
  };
  for (let first = 0; first < size; first += BATCH) {
    assert(await server.post(Array.from({ length: BATCH }, (_, index) => make(first + index))));
  }
  assert.deepEqual(server.column("SELECT count(*) FROM runs"), [size]);
  const { items } = await server.ask("GET", "/v1/inbox");
  assert.deepEqual([items.length, items[0].count], [1, size / 2 - 1]);
  return { server, item: items[0].id };
}

async function timed(request) {
  const began = performance.now();
  const { status, text } = await request();
  assert(status < 300, text);
  return performance.now() - began;
}

const get = (server, path) => timed(() => server.send("GET", path));

const WORK = {
  Inbox: ({ server }) => get(server, "/v1/inbox"),
  "Accepting one run of the folded item": ({ server, item }) =>
    timed(() => server.send("POST", `/v1/inbox/${item}/accept`, {})),
  "Rule list": ({ server }) => get(server, "/v1/rules?limit=100"),
  Events: ({ server }) => get(server, "/v1/events"),
  "Events of a rare source": ({ server }) => get(server, "/v1/events?source=rare"),
  Runs: ({ server }) => get(server, "/v1/runs"),
  "Runs of one rule": ({ server }) => get(server, `/v1/runs?rule=${BUSY[0]}`),
  "Runs of the folded item": ({ server, item }) => get(server, `/v1/runs?item=${item}`),
  // No run has failed, so without an index these would scan every run.
  "Failed runs": ({ server }) => get(server, "/v1/runs?outcome=failed"),
  "Failed runs of the blocked rule": ({ server }) =>
    get(server, `/v1/runs?outcome=failed&rule=${FLOODED}`),
  "Start to first event": ({ server }) => server.stop().then(() => server.start()),
};

export async function measure() {
  const homes = [];
  for (const size of SIZES) homes.push(await serverWithHistory(size));
  const rows = [];
  for (const [name, work] of Object.entries(WORK)) {
    const times = homes.map(() => []);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, home] of homes.entries()) times[index].push(await work(home));
    }
    const [short, long] = times.map(median);
    rows.push({
      work: `${name}, with ${count(SIZES[1])} runs`,
      ours: `${figure(long)} ms`,
      peers: `with ${count(SIZES[0])}: ${figure(short)} ms`,
      target: `at most twice (is ${figure(long / short)})`,
      met: long <= 2 * short,
    });
  }
  return rows;
}
