import assert from "node:assert/strict";

import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

export const peer = createRequire(`${process.env.PEERS}/`);

async function call(method, path, body) {
  const response = await fetch(desk.url + path, {
    method,
    headers: { authorization: `Bearer ${process.env.OWNER_TOKEN}` },
    body: body && JSON.stringify(body),
  });
  const text = await response.text();
  assert(response.ok, `${method} ${path}: ${text}`);
  return text && JSON.parse(text);
}

let emitted = 0;

/** The daemon, with the owner's token. */
export const desk = {
  url: process.env.DAEMON_URL,
  call,
  get: (path) => call("GET", path),
  post: (path, body) => call("POST", path, body),
  /** Oldest first. */
  list: async (path) => (await call("GET", path)).items.reverse(),
  /** Saves a rule on `custom.ID` and switches it on. By default it adds a card. */
  async rule(id, keys) {
    const actions = [{ type: "board.add", title: variable("title") }];
    const rule = { id, project: "app", trigger: { type: `custom.${id}` }, actions, ...keys };
    await call("PUT", `/v1/rules/${id}`, rule);
    await call("POST", `/v1/rules/${id}/enable`);
  },
  emit: (id, data) =>
    call("POST", "/v1/events", { id: `e${++emitted}`, source: "test", type: `custom.${id}`, data }),
  /** The titles in a column, from the top. */
  async cards(column = "todo") {
    const cards = await desk.list(`/v1/board?column=${column}`);
    return cards.sort((a, b) => a.rank - b.rank).map((card) => card.title);
  },
  /** Waits for an open item of this kind. */
  item: (kind) =>
    eventually(async () => {
      const item = (await desk.list("/v1/inbox")).find((item) => item.kind === kind);
      assert(item, `no ${kind} item`);
      return item;
    }),
};

/** A template's variable. */
export const variable = (name) => `\${${name}}`;

/** What the stand-in agent plays: see tests/e2e/fakes/model.rs. */
export const script = (...steps) => `@@${JSON.stringify(steps)}@@`;

/** A step of a script that calls one of the daemon's tools. */
export const tool = (call, input) => ({ call, input });

/** Tries until `check` no longer throws. */
export async function eventually(check) {
  const deadline = Date.now() + Number(process.env.PATIENCE ?? 60_000);
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(50);
    }
  }
}

export const becomes = (read, expected) =>
  eventually(async () => assert.deepEqual(await read(), expected));

const named = (role) => (within, name) => within.getByRole(role, { name, exact: true });
export const button = named("button");
export const field = named("textbox");
export const press = (within, name) => button(within, name).click();
export const follow = (within, name) => within.getByRole("link", { name }).first().click();
export const sees = (within, text) =>
  within.getByText(text).filter({ visible: true }).first().waitFor();
export const dialog = (page) => page.getByRole("dialog").last();

/** Presses a button of the dialog on top, and waits for that to close. */
export async function confirm(page, name) {
  const open = await page.getByRole("dialog").count();
  await press(dialog(page), name);
  await eventually(async () => assert((await page.getByRole("dialog").count()) < open));
}

const answers = createInterface({ input: process.stdin })[Symbol.asyncIterator]();

/** Puts a question to the Rust test that plays this scenario. */
export async function ask(question) {
  console.log(`? ${question}`);
  const { value: line } = await answers.next();
  return JSON.parse(line);
}
