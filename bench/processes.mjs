// What Linux knows of a process and its descendants.
import { readdirSync, readFileSync } from "node:fs";

/** A process may end at any moment. */
function unlessGone(read, otherwise) {
  try {
    return read();
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return otherwise;
    throw error;
  }
}

const read = (path) => unlessGone(() => readFileSync(path, "utf8"), "");
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function threads(pid) {
  return unlessGone(() => readdirSync(`/proc/${pid}/task`), []).map(
    (id) => `/proc/${pid}/task/${id}`,
  );
}

function tree(pid) {
  const children = threads(pid).flatMap((thread) => read(`${thread}/children`).match(/\d+/g) ?? []);
  return [pid, ...children.map(Number).flatMap(tree)];
}

/** In MB. `field` is `VmRSS` for now, and `VmHWM` for the peak. */
export function memory(pid, field) {
  const kib = (one) => Number(read(`/proc/${one}/status`).match(`${field}:\\s+(\\d+)`)?.[1] ?? 0);
  return (sum(tree(pid).map(kib)) * 1024) / 1e6;
}

/** Of the living threads. `stat` counts in ticks of 10 ms, which would hide a small timer. */
export function cpuMillis(pid) {
  const nanos = (thread) => Number(read(`${thread}/schedstat`).split(" ")[0]);
  return sum(tree(pid).flatMap(threads).map(nanos)) / 1e6;
}

export function killTree(pid) {
  for (const one of tree(pid)) unlessGone(() => process.kill(one, "SIGKILL"));
}
