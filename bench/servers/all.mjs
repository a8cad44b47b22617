import { figure } from "../table.mjs";
import { n8n } from "./n8n.mjs";
import { nightdesk } from "./nightdesk.mjs";
import { nodeRed } from "./node-red.mjs";

/** Ours first, then the peer that the targets are set against. */
export const allServers = async () => [await nightdesk(), nodeRed(), n8n()];

/** A row's cells, from one value for each of those. */
export function compared(values, unit) {
  const [ours, ofNodeRed, ofN8n] = values.map((value) => `${figure(value)}${unit}`);
  return { ours, peers: `Node-RED ${ofNodeRed}; n8n ${ofN8n}` };
}
