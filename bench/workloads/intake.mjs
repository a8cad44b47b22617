// Events over HTTP, as fast as each server accepts them.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { event, matches } from "../chat.mjs";
import { memory } from "../processes.mjs";
import { allServers, compared } from "../servers/all.mjs";
import { count, figure, median } from "../table.mjs";
import { CONNECTIONS, wrk } from "../wrk.mjs";

const ROUNDS = 3;
const SECONDS = 10;

async function load(server, prefix, seconds) {
  const { answered, failures, rate, p99 } = await wrk(server, prefix, seconds);
  const actedAtEnd = server.acted().length;
  await server.settle();
  assert.equal(failures, 0, `${server.name} refused or dropped requests`);
  const acted = server.acted();
  assert(acted.every(matches), `${server.name} acted on an event that does not match`);
  // Requests that were open at the end may not have arrived.
  const surelySent = Array.from({ length: answered }, (_, index) => `${prefix}-${index + 1}`);
  const expected = surelySent.filter(matches).length - CONNECTIONS;
  const done = acted.filter((id) => id.startsWith(`${prefix}-`)).length;
  assert(done >= expected, `${server.name} did ${done} actions of ${expected}`);
  return { rate, p99, backlog: acted.length - actedAtEnd };
}

/** wrk does not report which events were acknowledged, so this load uses its own client. */
async function killUnderLoad(server) {
  const acknowledged = [];
  let sent = 0;
  const clients = Array.from({ length: CONNECTIONS }, async () => {
    for (;;) {
      const nextEvent = event("kill", ++sent);
      if (!(await server.post(nextEvent))) return;
      acknowledged.push(nextEvent.id);
    }
  });
  await sleep(5000);
  await Promise.all([server.kill(), ...clients]);
  await server.start();
  await server.settle();
  const expected = acknowledged.filter(matches);
  const acted = new Set(server.acted());
  const lost = expected.filter((id) => !acted.has(id)).length;
  return { acknowledged, lost, summary: `${count(lost)} of ${count(expected.length)}` };
}

export async function measure() {
  const servers = await allServers();
  const loads = servers.map(() => []);
  for (const server of servers) {
    await server.start();
    // Warm up the peers' JIT compilers.
    await load(server, "warm", 3);
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, server] of servers.entries()) {
      loads[index].push(await load(server, `load${round}`, SECONDS));
    }
  }
  const [rate, p99, backlog] = ["rate", "p99", "backlog"].map((key) =>
    loads.map((rounds) => median(rounds.map((round) => round[key]))),
  );
  const peak = servers.map((server) => memory(server.pid, "VmHWM"));

  const [ours, nodeRed] = servers;
  const killed = await killUnderLoad(ours);
  const peerKilled = await killUnderLoad(nodeRed);
  const stored = new Set(ours.stored());
  assert.deepEqual(new Set(killed.acknowledged).difference(stored), new Set(), "events are lost");
  assert.deepEqual(
    ours.acted().sort(),
    [...stored].filter(matches).sort(),
    "expected one card per match",
  );

  const times = rate[0] / rate[1];
  return [
    {
      work: "Events over HTTP",
      ...compared(rate, "/s"),
      target: `4 times Node-RED (is ${figure(times)})`,
      met: times >= 4,
    },
    { work: "Their p99", ...compared(p99, " ms"), target: "below Node-RED", met: p99[0] < p99[1] },
    {
      work: "Actions still to do when the load ends",
      ...compared(backlog, ""),
      target: "only those of open requests",
      met: loads[0].every((round) => round.backlog <= CONNECTIONS),
    },
    {
      work: "Acknowledged actions lost to a SIGKILL",
      ours: killed.summary,
      peers: `Node-RED ${peerKilled.summary}`,
      target: "none",
      met: killed.lost === 0,
    },
    { work: "Peak memory", ...compared(peak, " MB"), target: "100 MB", met: peak[0] <= 100 },
  ];
}
