// The release binary, with its default settings.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { CHANNELS, rule } from "../chat.mjs";
import { Server } from "./server.mjs";

let nextPort = 7733;

class Nightdesk extends Server {
  constructor() {
    super("Nightdesk");
    const address = `127.0.0.1:${nextPort++}`;
    const token = randomUUID();
    this.url = `http://${address}/v1/events`;
    this.command = [process.env.NIGHTDESK_BINARY, "serve", "--listen", address];
    this.env = { NIGHTDESK_HOME: `${this.home}/desk` };
    this.headers.authorization = `Bearer ${token}`;
    for (const folder of ["desk", "app"]) mkdirSync(`${this.home}/${folder}`, { mode: 0o700 });
    writeFileSync(`${this.home}/desk/token`, token, { mode: 0o600 });
    const project = `[projects.app]\npath = ${JSON.stringify(`${this.home}/app`)}\n`;
    writeFileSync(`${this.home}/desk/config.toml`, project);
  }

  acknowledges({ status }) {
    return status === 202;
  }

  acted() {
    return this.column("SELECT title FROM cards");
  }

  stored() {
    return this.column("SELECT id FROM events");
  }

  /** Returns a query's first column. Reads the database directly, to verify what is on disk. */
  column(sql) {
    using database = new DatabaseSync(`${this.home}/desk/nightdesk.db`, { readOnly: true });
    return Array.from(database.prepare(sql).iterate(), (row) => Object.values(row)[0]);
  }

  async ask(method, path, body) {
    const { status, text } = await this.send(method, path, body);
    assert(status < 300, `${method} ${path}: ${status} ${text}`);
    return JSON.parse(text);
  }
}

/** Returns a stopped daemon with `rules` saved and enabled. */
export async function nightdesk(rules = CHANNELS.map((channel) => rule(channel))) {
  const server = new Nightdesk();
  await server.start();
  for (const definition of rules) {
    await server.ask("PUT", `/v1/rules/${definition.id}`, definition);
    await server.ask("POST", `/v1/rules/${definition.id}/enable`, {});
  }
  await server.stop();
  return server;
}
