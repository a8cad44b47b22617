// What the sandbox adds to a turn, with an agent that answers at once.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { nightdesk } from "../servers/nightdesk.mjs";
import { figure, median } from "../table.mjs";

const TURNS = 41;
const FILES = 1000;
const FAKES = join(import.meta.dirname, "../../tests/e2e/fakes");
// Every real agent loads an HTTP client. Without this the fake agent would load one only in the
// sandbox, where Node does so at its start to set up the proxy.
const LOAD_HTTP_CLIENT = "--import=data:text/javascript,new Headers()";

/** A running daemon with one idle task, in a repository of `FILES` files. */
async function withTask(sandbox) {
  const server = await nightdesk([]);
  const folder = `${server.home}/app`;
  for (let file = 0; file < FILES; file++) writeFileSync(`${folder}/${file}.txt`, `${file}\n`);
  const commit = "git -c user.name=bench -c user.email=bench@example.com commit -qm First";
  const options = { ...server.processOptions, cwd: folder };
  execFileSync("sh", ["-ec", `git init -qb main; git add .; ${commit}`], options);
  const command = JSON.stringify([process.execPath, LOAD_HTTP_CLIENT, `${FAKES}/agent.mjs`]);
  appendFileSync(
    `${server.home}/desk/config.toml`,
    `readable = [${JSON.stringify(FAKES)}]\n[runners.claude]\ncommand = ${command}\nsandbox = "${sandbox}"\n`,
  );
  await server.start();
  await server.ask("POST", "/v1/tasks", { project: "app", prompt: "Hello." });
  await untilIdle(server);
  return server;
}

async function untilIdle(server) {
  for (;;) {
    const task = await server.ask("GET", "/v1/tasks/1");
    if (task.state === "idle") return assert(task.branch, "it works in a worktree");
    assert(["queued", "working"].includes(task.state), JSON.stringify(task));
    await sleep(2);
  }
}

/** From sending a follow-up until the task is idle, which includes its snapshots. */
async function timeTurn(server) {
  const began = performance.now();
  await server.ask("POST", "/v1/tasks/1/messages", { text: "Again." });
  await untilIdle(server);
  return performance.now() - began;
}

export async function measure() {
  const servers = [await withTask("system"), await withTask("none")];
  const times = [[], []];
  for (let turn = 0; turn < TURNS; turn++) {
    for (const [side, server] of servers.entries()) times[side].push(await timeTurn(server));
  }
  const [confined, free] = times.map(median);
  return [
    {
      work: "A turn in the sandbox",
      ours: `${figure(confined)} ms`,
      peers: `without it ${figure(free)} ms`,
      target: `under 100 ms more (is ${figure(confined - free)})`,
      met: confined - free < 100,
    },
  ];
}
