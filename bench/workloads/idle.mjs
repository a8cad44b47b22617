// Startup time with 100 rules, then memory and CPU use while idle.
import { setTimeout as sleep } from "node:timers/promises";
import { cpuMillis, memory } from "../processes.mjs";
import { allServers, compared } from "../servers/all.mjs";
import { figure, median } from "../table.mjs";

const STARTS = 3;
/** Long enough for spare threads to end, and for a peer to garbage-collect after startup. */
const REST_SECONDS = 20;
const IDLE_SECONDS = 30;

export async function measure() {
  const servers = await allServers();
  const starts = servers.map(() => []);
  for (let round = 1; round <= STARTS; round++) {
    for (const [index, server] of servers.entries()) {
      starts[index].push(await server.start());
      await server.settle();
      if (round < STARTS) await server.stop();
    }
  }
  const start = starts.map(median);

  await sleep(REST_SECONDS * 1000);
  const before = servers.map((server) => cpuMillis(server.pid));
  await sleep(IDLE_SECONDS * 1000);
  const cpu = servers.map((server, index) => cpuMillis(server.pid) - before[index]);
  const idle = servers.map((server) => memory(server.pid, "VmRSS"));

  return [
    { work: "Idle memory", ...compared(idle, " MB"), target: "25 MB", met: idle[0] <= 25 },
    {
      work: `CPU in ${IDLE_SECONDS} idle seconds`,
      ...compared(cpu, " ms"),
      target: "none (under 1 ms)",
      met: cpu[0] < 1,
    },
    {
      work: "Start to first event",
      ...compared(start, " ms"),
      target: `0.1 of Node-RED (is ${figure(start[0] / start[1])})`,
      met: start[0] <= start[1] / 10,
    },
  ];
}
