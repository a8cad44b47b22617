import { figure } from "../table.mjs";
import { n8n } from "./n8n.mjs";
import { nightdesk } from "./nightdesk.mjs";
import { nodeRed } from "./node-red.mjs";

/** Nightdesk first, then Node-RED, which the targets are set against, then n8n. */
export const allServers = async () => [await nightdesk(), nodeRed(), n8n()];

/** Returns a row's cells from one value per server, in the order of `allServers`. */
export function compared(values, unit) {
  const [ours, ofNodeRed, ofN8n] = values.map((value) => `${figure(value)}${unit}`);
  return { ours, peers: `Node-RED ${ofNodeRed}; n8n ${ofN8n}` };
}
