// A peer responds "ok" immediately, and its action is to append the event's id to a file.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { Server } from "./server.mjs";

export class Peer extends Server {
  constructor(name) {
    super(name);
    mkdirSync(`${this.home}/files`);
    this.actions = `${this.home}/files/actions.txt`;
    writeFileSync(this.actions, "");
  }

  /** The status is not enough, since a page that says "starting" also has a success status. */
  acknowledges({ status, text }) {
    return status < 300 && text === "ok";
  }

  acted() {
    return readFileSync(this.actions, "utf8").split("\n").filter(Boolean);
  }
}
