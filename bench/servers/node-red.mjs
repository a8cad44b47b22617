// Node-RED checks the user, and then has one Switch over the 100 channels.
import { writeFileSync } from "node:fs";
import { CHANNELS, IGNORED_USER } from "../chat.mjs";
import { installed } from "../folders.mjs";
import { Peer } from "./peer.mjs";

const SETTINGS = {
  uiHost: "127.0.0.1",
  uiPort: 1880,
  flowFile: "flows.json",
  telemetry: { enabled: false, updateNotification: false },
  externalModules: {
    autoInstall: false,
    palette: { allowInstall: false },
    modules: { allowInstall: false },
  },
  editorTheme: { palette: { catalogues: [] } },
};

function flow(filename) {
  const nodes = {
    receive: { type: "http in", method: "post", url: "/events", wires: [["sayOk", "byUser"]] },
    sayOk: {
      type: "change",
      rules: [{ t: "set", pt: "msg", p: "payload", tot: "str", to: "ok" }],
      wires: [["answer"]],
    },
    answer: { type: "http response", statusCode: "202" },
    byUser: {
      type: "switch",
      property: "payload.data.user",
      rules: [{ t: "neq", vt: "str", v: IGNORED_USER }],
      wires: [["byChannel"]],
    },
    byChannel: {
      type: "switch",
      property: "payload.data.channel",
      rules: CHANNELS.map((channel) => ({ t: "eq", vt: "str", v: channel })),
      // Stop at the first matching rule.
      checkall: "false",
      wires: CHANNELS.map(() => ["takeId"]),
    },
    takeId: {
      type: "change",
      rules: [{ t: "set", pt: "msg", p: "payload", tot: "msg", to: "payload.id" }],
      wires: [["append"]],
    },
    append: { type: "file", filename, overwriteFile: "false", appendNewline: true },
  };
  const placed = Object.entries(nodes).map(([id, node]) => ({ id, z: "tab", wires: [], ...node }));
  return [{ id: "tab", type: "tab" }, ...placed];
}

export function nodeRed() {
  const peer = new Peer("Node-RED");
  writeFileSync(`${peer.home}/flows.json`, JSON.stringify(flow(peer.actions)));
  writeFileSync(`${peer.home}/settings.js`, `module.exports = ${JSON.stringify(SETTINGS)}`);
  const script = installed("node-red/node_modules/node-red/red.js");
  peer.command = [process.execPath, script, "--no-telemetry", "--userDir", peer.home];
  peer.url = `http://127.0.0.1:${SETTINGS.uiPort}/events`;
  return peer;
}
