// Events over HTTP, as fast as each server takes them.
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
  // Requests that were open at the end may or may not have arrived.
  const surelySent = Array.from({ length: answered }, (_, at) => `${prefix}-${at + 1}`);
  const due = surelySent.filter(matches).length - CONNECTIONS;
  const done = acted.filter((id) => id.startsWith(`${prefix}-`)).length;
  assert(done >= due, `${server.name} did ${done} actions of ${due}`);
  return { rate, p99, backlog: acted.length - actedAtEnd };
}

/** wrk does not tell which events were acknowledged, so this load has a client of its own. */
async function killUnderLoad(server) {
  const acknowledged = [];
  let sent = 0;
  const clients = Array.from({ length: CONNECTIONS }, async () => {
    for (;;) {
      const one = event("kill", ++sent);
      if (!(await server.post(one))) return;
      acknowledged.push(one.id);
    }
  });
  await sleep(5000);
  await Promise.all([server.kill(), ...clients]);
  await server.start();
  await server.settle();
  const [due, acted] = [acknowledged.filter(matches), new Set(server.acted())];
  const lost = due.filter((id) => !acted.has(id)).length;
  return { acknowledged, lost, summary: `${count(lost)} of ${count(due.length)}` };
}

export async function measure() {
  const servers = await allServers();
  const loads = servers.map(() => []);
  for (const server of servers) {
    await server.start();
    // The peers' compilers need some traffic before they are at their best.
    await load(server, "warm", 3);
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, server] of servers.entries()) {
      loads[at].push(await load(server, `load${round}`, SECONDS));
    }
  }
  const [rate, p99, backlog] = ["rate", "p99", "backlog"].map((key) =>
    loads.map((rounds) => median(rounds.map((round) => round[key]))),
  );
  const peak = servers.map((server) => memory(server.pid, "VmHWM"));

  const [ours, nodeRed] = servers;
  const [killed, peerKilled] = [await killUnderLoad(ours), await killUnderLoad(nodeRed)];
  const stored = new Set(ours.stored());
  assert.deepEqual(new Set(killed.acknowledged).difference(stored), new Set(), "events are lost");
  assert.deepEqual(ours.acted().sort(), [...stored].filter(matches).sort(), "not one card a match");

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
