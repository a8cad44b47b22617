#!/usr/bin/env node
// Fakes the program whose name it is called by, and records each call in `$HOME/calls`.
// As a service manager it starts what the service's file says, with only that file's variables.
import { spawn, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const [program, words] = [path.basename(process.argv[1]), process.argv.slice(2)];
const inHome = (name) => path.join(process.env.HOME, name);
const read = (file) => (fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "");
const servicePid = () => Number(read(inHome("service.pid")));

function refuse(why) {
  console.error(why);
  process.exit(1);
}

function start([file, ...args], env) {
  fs.writeFileSync(inHome("started.json"), JSON.stringify({ command: [file, ...args], env }));
  const child = spawn(file, args, { env: { HOME: process.env.HOME, ...env }, detached: true, stdio: "ignore" });
  fs.writeFileSync(inHome("service.pid"), `${child.pid}`);
  child.unref();
}

async function stop() {
  const pid = servicePid();
  if (!pid) return;
  process.kill(pid);
  while (/^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", `${pid}`]).stdout)) await sleep(20);
  fs.rmSync(inHome("service.pid"));
}

function startUnit() {
  const unit = read(inHome(".config/systemd/user/nightdesk.service"));
  const text = (quoted) =>
    JSON.parse(quoted).replace(/%(.?)/g, (_, next) => (next === "%" ? "%" : refuse("a specifier")));
  const [, file, args] = unit.match(/^ExecStart=(".*") (.*)$/m);
  const variables = [...unit.matchAll(/^Environment=(.*)$/gm)].map(([, one]) => text(one).split(/=(.*)/, 2));
  start([text(file), ...args.split(" ")], Object.fromEntries(variables));
}

function startAgent(file) {
  const plist = read(file);
  const entities = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };
  const text = (xml) => xml.replace(/&\w*;?|</g, (found) => entities[found] ?? refuse("not XML"));
  const command = [...plist.match(/<array>(.*)<\/array>/)[1].matchAll(/<string>(.*?)<\/string>/g)];
  const variables = plist.match(/EnvironmentVariables(.*?)<\/dict>/s)[1];
  const pairs = [...variables.matchAll(/<key>(.*)<\/key><string>(.*)<\/string>/g)];
  start(
    command.map(([, word]) => text(word)),
    Object.fromEntries(pairs.map(([, name, value]) => [name, text(value)])),
  );
}

const verbs = {
  "systemctl show": () => console.log(`MainPID=${servicePid()}`),
  "systemctl daemon-reload": () => {},
  "systemctl enable": () => {},
  "systemctl restart": () => stop().then(startUnit),
  "systemctl disable": stop,
  "launchctl print": () => (servicePid() ? console.log(`\tpid = ${servicePid()}`) : refuse("no such service")),
  "launchctl enable": () => {},
  "launchctl bootstrap": () => (servicePid() ? refuse("loaded already") : startAgent(words[2])),
  "launchctl bootout": stop,
  "claude mcp": () => {},
  "gh auth": () => console.log(read(inHome("gh-token"))),
};

fs.appendFileSync(inHome("calls"), `${program} ${words.join(" ")}\n`);
if (read(inHome("refusal"))) refuse(read(inHome("refusal")));
const verb = verbs[`${program} ${words.find((word) => word !== "--user")}`];
await (verb ? verb() : refuse("unknown command"));
