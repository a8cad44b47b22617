// Makes a list of tool calls through the official MCP SDK, and prints all that it was answered.
import { createRequire } from "node:module";

const [peers, planText] = process.argv.slice(2);
const plan = JSON.parse(planText);
const load = (part) => createRequire(`${peers}/`)(`@modelcontextprotocol/sdk/client/${part}.js`);

const transport =
  plan.transport === "stdio"
    ? new (load("stdio").StdioClientTransport)({ command: plan.command, args: ["mcp"], env: process.env })
    : new (load("streamableHttp").StreamableHTTPClientTransport)(new URL(`${plan.url}/mcp`), {
        requestInit: { headers: { Authorization: `Bearer ${plan.token}` } },
      });
const client = new (load("index").Client)({ name: "test", version: "1" });
await client.connect(transport);

const seen = { ...(await client.listTools()), ...(await client.listPrompts()), results: [] };
seen.prompt = await client.getPrompt({ name: "automate" });
for (const [name, input] of plan.calls) {
  seen.results.push(await client.callTool({ name, arguments: input }));
}
await client.close();
console.log(JSON.stringify(seen));
