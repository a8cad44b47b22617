// Runs the GitHub emulator: node emulate-github.mjs PATH_TO_API_JS PORT SEED_JSON
//
// The package's own command needs a newer Node than its library does.
const [api, port, seed] = process.argv.slice(2);
const { createEmulator } = await import(api);
await createEmulator({ service: "github", port: Number(port), seed: JSON.parse(seed) });
