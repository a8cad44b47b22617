// Memory and CPU use of a process and its descendants, from /proc.
import { readdirSync, readFileSync } from "node:fs";

/** Returns `fallback` if the process has exited, which can happen at any moment. */
function unlessExited(read, fallback) {
  try {
    return read();
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return fallback;
    throw error;
  }
}

const read = (path) => unlessExited(() => readFileSync(path, "utf8"), "");
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function threads(pid) {
  return unlessExited(() => readdirSync(`/proc/${pid}/task`), []).map(
    (id) => `/proc/${pid}/task/${id}`,
  );
}

function tree(pid) {
  const children = threads(pid).flatMap((thread) => read(`${thread}/children`).match(/\d+/g) ?? []);
  return [pid, ...children.map(Number).flatMap(tree)];
}

/** Memory in MB. `field` is `VmRSS` for the current use, and `VmHWM` for the peak. */
export function memory(pid, field) {
  const kib = (id) => Number(read(`/proc/${id}/status`).match(`${field}:\\s+(\\d+)`)?.[1] ?? 0);
  return (sum(tree(pid).map(kib)) * 1024) / 1e6;
}

/** CPU time of live threads, from `schedstat`: the 10 ms ticks of `stat` would hide a timer. */
export function cpuMillis(pid) {
  const nanos = (thread) => Number(read(`${thread}/schedstat`).split(" ")[0]);
  return sum(tree(pid).flatMap(threads).map(nanos)) / 1e6;
}

export function killTree(pid) {
  for (const id of tree(pid)) unlessExited(() => process.kill(id, "SIGKILL"));
}
