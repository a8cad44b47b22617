// A server under test. Each kind sets `url`, `command` and `env`, and has two methods:
// `acknowledges(response)`, and `acted()` for the ids of the events whose action is done.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { event } from "../chat.mjs";
import { temporary } from "../folders.mjs";
import { cpuMillis, killTree } from "../processes.mjs";

const running = new Set();

export const killAll = () => Promise.all([...running].map((server) => server.kill()));
process.on("exit", killAll);

export class Server {
  headers = { "content-type": "application/json" };
  #agent = new Agent({ keepAlive: true });
  #child;
  #starts = 0;

  constructor(name) {
    this.name = name;
    this.home = temporary(name);
  }

  get pid() {
    return this.#child.pid;
  }

  /** A clean environment, so that the server gets none of the user's tokens or settings. */
  get processOptions() {
    const PATH = `${dirname(process.execPath)}:/usr/bin:/bin`;
    return { cwd: this.home, env: { PATH, HOME: this.home, ...this.env } };
  }

  /** Starts the server, and returns the milliseconds until a new event is acknowledged. */
  async start() {
    const [program, ...args] = this.command;
    const probe = event(`probe${++this.#starts}`, 1);
    const began = performance.now();
    let log = "";
    this.#child = spawn(program, args, this.processOptions);
    running.add(this);
    this.#child.on("exit", () => running.delete(this));
    for (const output of [this.#child.stdout, this.#child.stderr]) {
      output.on("data", (text) => {
        log = (log + text).slice(-4000);
      });
    }
    while (!(await this.post(probe))) {
      const waited = performance.now() - began;
      if (!running.has(this) || waited > 120_000) throw Error(`${this.name} did not start\n${log}`);
      // Poll often enough to measure within 1%, but not so often that it slows a long start.
      await sleep(waited / 100);
    }
    return performance.now() - began;
  }

  async stop() {
    this.#child.kill("SIGTERM");
    await once(this.#child, "exit");
  }

  async kill() {
    killTree(this.pid);
    await once(this.#child, "exit");
  }

  /** Waits until the server has used under a tenth of a core for a second. */
  async settle() {
    for (let seconds = 0; seconds < 120; seconds++) {
      const before = cpuMillis(this.pid);
      await sleep(1000);
      if (cpuMillis(this.pid) - before < 100) return;
    }
    throw Error(`${this.name} stays busy`);
  }

  /** Whether one event, or a list, was acknowledged. */
  post(events) {
    return this.send("POST", this.url, events).then(this.acknowledges, () => false);
  }

  send(method, path, body) {
    return new Promise((resolve, reject) => {
      const options = { method, headers: this.headers, agent: this.#agent };
      const sent = request(new URL(path, this.url), options, (response) => {
        const done = (parts) => ({ status: response.statusCode, text: `${Buffer.concat(parts)}` });
        resolve(response.toArray().then(done));
      });
      sent.on("error", reject).end(JSON.stringify(body));
    });
  }
}
