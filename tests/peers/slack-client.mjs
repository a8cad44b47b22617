// Listens through Slack's own Socket Mode client, and prints a line for each event that it acknowledges.
import { createRequire } from "node:module";

const [peers, slackApiUrl, appToken, count] = process.argv.slice(2);
const { SocketModeClient } = createRequire(`${peers}/`)("@slack/socket-mode");

const client = new SocketModeClient({ appToken, logLevel: "error", clientOptions: { slackApiUrl } });
let left = Number(count);
for (const type of ["message", "app_mention", "reaction_added"]) {
  client.on(type, async ({ event, retry_num, ack }) => {
    await ack();
    console.log(JSON.stringify({ type, text: event.text, retry: retry_num }));
    if (--left === 0) await client.disconnect();
  });
}
setTimeout(() => process.exit(1), 90_000).unref();
await client.start();
