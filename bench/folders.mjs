import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";

/** Where bench/install puts the peers. */
export const installed = (path) => join(import.meta.dirname, "../target/bench", path);

/** Creates a folder on disk. The system's temporary folder may be in memory, with no real sync. */
export function temporary(name) {
  const folder = mkdtempSync(installed(`home-${name}-`));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}
