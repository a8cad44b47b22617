// A peer answers "ok" at once, and its action is to append the event's id to a file.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { Server } from "./server.mjs";

export class Peer extends Server {
  constructor(name) {
    super(name);
    mkdirSync(`${this.home}/files`);
    this.actions = `${this.home}/files/actions.txt`;
    writeFileSync(this.actions, "");
  }

  /** The status is not enough, since a page that says "starting" has a good one too. */
  acknowledges({ status, text }) {
    return status < 300 && text === "ok";
  }

  acted() {
    return readFileSync(this.actions, "utf8").split("\n").filter(Boolean);
  }
}
