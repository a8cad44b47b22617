// n8n matches the 100 channels with one regular expression instead of a Switch node.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { installed } from "../folders.mjs";
import workflow from "./n8n-workflow.json" with { type: "json" };
import { Peer } from "./peer.mjs";

/** The features that would contact n8n's servers. */
const DISABLED_FEATURES = [
  "DIAGNOSTICS",
  "VERSION_NOTIFICATIONS",
  "VERSION_NOTIFICATIONS_WHATS_NEW",
  "TEMPLATES",
  "DYNAMIC_BANNERS",
  "COMMUNITY_PACKAGES",
  "VERIFIED_PACKAGES",
  "LICENSE_AUTO_RENEW",
  "PERSONALIZATION",
  "HIRING_BANNER",
];

export function n8n() {
  const peer = new Peer("n8n");
  peer.env = {
    ...Object.fromEntries(DISABLED_FEATURES.map((feature) => [`N8N_${feature}_ENABLED`, "false"])),
    N8N_DISABLED_MODULES: "mcp-registry,community-packages",
    N8N_LISTEN_ADDRESS: "127.0.0.1",
    N8N_USER_FOLDER: peer.home,
    N8N_RESTRICT_FILE_ACCESS_TO: dirname(peer.actions),
  };
  const script = installed("n8n/node_modules/n8n/bin/n8n");
  const run = (...args) => execFileSync(process.execPath, [script, ...args], peer.processOptions);
  workflow.nodes.at(-1).parameters.fileName = peer.actions;
  writeFileSync(`${peer.home}/flow.json`, JSON.stringify(workflow));
  run("import:workflow", "--input=flow.json");
  run("publish:workflow", "--id=bench");
  peer.command = [process.execPath, script, "start"];
  peer.url = "http://127.0.0.1:5678/webhook/events";
  return peer;
}
