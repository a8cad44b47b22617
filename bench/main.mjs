// Runs the named workloads and prints their rows as one table. Start it through bench/run.
import { availableParallelism, cpus, networkInterfaces } from "node:os";
import { killAll } from "./servers/server.mjs";
import { table } from "./table.mjs";

if (Object.keys(networkInterfaces()).join() !== "lo") throw Error("start this through bench/run");
// Exiting runs the handlers that stop the servers and delete their homes.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const rows = [];
for (const name of process.argv.slice(2)) {
  const began = performance.now();
  const { measure } = await import(`./workloads/${name}.mjs`);
  try {
    rows.push(...(await measure()));
  } catch (error) {
    // Continue, so that the other workloads are still measured.
    console.error(error);
    rows.push({ work: name, ours: "**failed**" });
    process.exitCode = 1;
  }
  await killAll();
  console.error(`${name} took ${Math.round((performance.now() - began) / 1000)} s`);
}

const day = new Date().toISOString().slice(0, 10);
console.log(`${availableParallelism()} cores of ${cpus()[0].model}, Linux, ${day}.\n`);
console.log(table(rows));
process.exit();
