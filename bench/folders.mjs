import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";

/** Where bench/install puts the peers. */
export const installed = (path) => join(import.meta.dirname, "../target/bench", path);

/** Not in the system's temporary folder: that may be memory, where a sync costs nothing. */
export function temporary(name) {
  const folder = mkdtempSync(installed(`home-${name}-`));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}
