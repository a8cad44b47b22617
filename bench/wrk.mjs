// Load from wrk, which leaves more of the cores to the server than a client in JavaScript would.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { CYCLE, eventWithId } from "./chat.mjs";
import { temporary } from "./folders.mjs";

export const CONNECTIONS = 32;

const BODIES = `${temporary("wrk")}/bodies.jsonl`;
const body = (_, number) => JSON.stringify(eventWithId("%s", number));
writeFileSync(BODIES, Array.from({ length: CYCLE }, body).join("\n"));

/** Posts events whose ids begin with `prefix`. `p99` is in milliseconds. */
export async function wrk(server, prefix, seconds) {
  const { stdout } = await promisify(execFile)("wrk", [
    ...["--threads", 1, "--connections", CONNECTIONS, "--duration", seconds, "--timeout", 30],
    ...Object.entries(server.headers).flatMap((header) => ["--header", header.join(": ")]),
    ...["--script", `${import.meta.dirname}/post.lua`, server.url, "--", BODIES, prefix],
  ]);
  const summary = stdout.trim().split("\n").at(-1);
  const [answered, failures, micros, p99Micros] = summary.split("\t").map(Number);
  return { answered, failures, rate: (answered * 1e6) / micros, p99: p99Micros / 1000 };
}
