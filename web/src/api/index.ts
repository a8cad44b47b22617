// Every route that the client uses, typed from `mobile-schema/openapi.json`.

import type * as Wire from "../../generated/schema";
import { http, list, query, send, whole } from "./transport";

export type * from "../../generated/schema";
export type { List, Page, Query } from "./transport";

export type Json = Record<string, unknown>;

export type StewardFileName = "instructions" | "memory";

const limit = 500;

const at = <Id>(id: Id): { params: { path: { id: Id } } } => ({ params: { path: { id } } });
const named = (name: string): { params: { path: { name: string } } } => ({
  params: { path: { name } },
});
/** A body that is sent as it was typed, so that the daemon can say where it is broken. */
const typed = (text: string): { body: Json; bodySerializer: () => string } => ({
  body: {},
  bodySerializer: () => text,
});

/** What screens show. They take these to `useQuery` and `useList`. */
export const reads = {
  status: query("status", ["status", "settings"], () => http.GET("/v1/status")),
  settings: query("settings", ["settings"], () => http.GET("/v1/settings")),
  projects: whole("projects", ["settings"], () => http.GET("/v1/projects")),
  devices: whole("devices", ["devices"], (cursor) =>
    http.GET("/v1/devices", { params: { query: { limit, cursor } } }),
  ),
  slackManifest: query("slack-manifest", [], () => http.GET("/v1/connections/slack/manifest")),
  pushSetup: query("push-setup", ["devices", "pushes"], () => http.GET("/v1/me/push")),
  pushes: list("pushes", ["pushes"], (cursor) =>
    http.GET("/v1/pushes", { params: { query: { limit: 20, cursor } } }),
  ),

  openItems: whole("inbox", ["inbox"], (cursor) =>
    http.GET("/v1/inbox", { params: { query: { limit, cursor } } }),
  ),
  shelf: (state: Wire.Shelf) =>
    list(`inbox ${state}`, ["inbox"], (cursor) =>
      http.GET("/v1/inbox", { params: { query: { state, cursor } } }),
    ),
  item: (id: number) => query(`item ${id}`, ["inbox"], () => http.GET("/v1/inbox/{id}", at(id))),

  board: whole("board", ["board"], (cursor) =>
    http.GET("/v1/board", { params: { query: { limit, cursor } } }),
  ),

  rules: list("rules", ["rules", "settings", "status"], (cursor) =>
    http.GET("/v1/rules", { params: { query: { limit, cursor } } }),
  ),
  rule: (id: string) =>
    query(`rule ${id}`, ["rules", "settings", "status"], () => http.GET("/v1/rules/{id}", at(id))),
  versions: (id: string) =>
    list(`versions ${id}`, ["rules"], (cursor) =>
      http.GET("/v1/rules/{id}/versions", { params: { path: { id }, query: { cursor } } }),
    ),
  diagnosis: (id: string) =>
    query(`why ${id}`, ["rules", "events", "status"], () => http.GET("/v1/rules/{id}/why", at(id))),
  turnedAway: (id: string) =>
    list(`skipped ${id}`, ["rules", "events"], (cursor) =>
      http.GET("/v1/rules/{id}/skipped", { params: { path: { id }, query: { cursor } } }),
    ),
  starters: (project: string | undefined) =>
    whole(`starters ${project}`, ["settings"], () =>
      http.GET("/v1/starters", { params: { query: { project } } }),
    ),
  newestEvent: (type: string) =>
    query(`newest ${type}`, ["events"], () =>
      http.GET("/v1/events", { params: { query: { type, limit: 1 } } }),
    ),
  activity: query("activity", ["runs"], () => http.GET("/v1/activity")),

  spend: (days: number, rule?: string) =>
    query(`spend ${days} ${rule}`, ["runs", "settings"], () =>
      http.GET("/v1/spend", { params: { query: { days, rule } } }),
    ),
  runners: whole("runners", ["settings", "tasks"], () => http.GET("/v1/runners")),
  runs: (filter: { rule?: string; item?: number; outcome?: Wire.Outcome; limit?: number }) =>
    list(`runs ${JSON.stringify(filter)}`, ["runs", "tasks"], (cursor) =>
      http.GET("/v1/runs", { params: { query: { ...filter, cursor } } }),
    ),
  run: (id: number) =>
    query(`run ${id}`, ["runs", "tasks"], () => http.GET("/v1/runs/{id}", at(id))),

  advisers: list("advisers", ["tasks"], (cursor) =>
    http.GET("/v1/tasks", { params: { query: { advisers: true, cursor } } }),
  ),
  tasks: (open: boolean) =>
    list(`tasks ${open}`, ["tasks"], (cursor) =>
      http.GET("/v1/tasks", { params: { query: { open, limit: 100, cursor } } }),
    ),
  task: (id: number) => query(`task ${id}`, ["tasks"], () => http.GET("/v1/tasks/{id}", at(id))),
  transcript: (id: number) =>
    list(`transcript ${id}`, ["tasks"], (cursor) =>
      http.GET("/v1/tasks/{id}/transcript", {
        params: { path: { id }, query: { limit: 100, cursor } },
      }),
    ),
  changedFiles: (id: number) =>
    whole(`changes ${id}`, ["tasks"], () => http.GET("/v1/tasks/{id}/changes", at(id))),

  steward: query("steward", ["steward", "settings"], () => http.GET("/v1/steward")),
  plans: list("plans", ["steward"], (cursor) =>
    http.GET("/v1/steward/plans", { params: { query: { limit: 20, cursor } } }),
  ),
  plan: (id: number) =>
    query(`plan ${id}`, ["steward"], () => http.GET("/v1/steward/plans/{id}", at(id))),
  briefingOf: (id: number) =>
    query(`briefing ${id}`, [], () => http.GET("/v1/steward/plans/{id}/briefing", at(id))),
  // No topics: composing it asks the trackers.
  briefing: query("briefing", [], () => http.GET("/v1/steward/briefing")),
  stewardFile: (name: StewardFileName) =>
    query(`steward ${name}`, ["steward"], () => http.GET(`/v1/steward/${name}`)),

  templates: whole("templates", ["settings"], () => http.GET("/v1/playbooks/templates")),
  reports: (filter: { rule?: string; run?: number }) =>
    list(`reports ${JSON.stringify(filter)}`, ["reports"], (cursor) =>
      http.GET("/v1/reports", { params: { query: { ...filter, limit: 20, cursor } } }),
    ),
  report: (id: number) =>
    query(`report ${id}`, ["reports"], () => http.GET("/v1/reports/{id}", at(id))),
  trackRecord: (id: string) =>
    query(`record ${id}`, ["reports"], () => http.GET("/v1/playbooks/{id}/record", at(id))),
  memories: (id: string) =>
    whole(`memories ${id}`, ["reports"], () => http.GET("/v1/playbooks/{id}/memories", at(id))),
  draft: (id: number) =>
    query(`draft ${id}`, ["drafts"], () => http.GET("/v1/drafts/{id}", at(id))),

  reviews: list("reviews", ["reviews"], (cursor) =>
    http.GET("/v1/reviews", { params: { query: { limit: 20, cursor } } }),
  ),
  review: (id: number) =>
    query(`review ${id}`, ["reviews"], () => http.GET("/v1/reviews/{id}", at(id))),
};

/** What the person does. */
export const api = {
  stream: (place: string | undefined, signal: AbortSignal) =>
    send(
      http.GET("/v1/stream", {
        params: { header: { "Last-Event-ID": place } },
        parseAs: "stream",
        signal,
      }),
    ),
  reportPresence: () => send(http.POST("/v1/presence", { body: {} })),

  redeem: (body: Wire.Redeem) => send(http.POST("/v1/pairings/redeem", { body })),
  offerPairing: (role: Wire.Role) => send(http.POST("/v1/pairings", { body: { role } })),
  revoke: (id: number) => send(http.DELETE("/v1/devices/{id}", at(id))),
  signOut: () => send(http.DELETE("/v1/me")),
  subscribe: (web_push: Wire.WebPushSubscription) =>
    send(http.PUT("/v1/me/push", { body: { web_push } })),
  unsubscribe: () => send(http.DELETE("/v1/me/push")),
  testPush: (device?: number) => send(http.POST("/v1/pushes/test", { body: { device } })),

  accept: (id: number, body: Wire.Accept) =>
    send(http.POST("/v1/inbox/{id}/accept", { ...at(id), body })),
  dismiss: (id: number, reason?: string) =>
    send(http.POST("/v1/inbox/{id}/dismiss", { ...at(id), body: { reason } })),
  dismissAll: (items: number[]) => send(http.POST("/v1/inbox/dismiss", { body: { items } })),
  snooze: (id: number) => send(http.POST("/v1/inbox/{id}/snooze", { ...at(id), body: {} })),
  markDone: (id: number, note?: string) =>
    send(http.POST("/v1/inbox/{id}/done", { ...at(id), body: { note } })),
  askForBetter: (id: number, note: string) =>
    send(http.POST("/v1/inbox/{id}/better", { ...at(id), body: { note } })),

  addCard: (body: Wire.NewCard) => send(http.POST("/v1/board", { body })),
  changeCard: (id: number, body: Wire.CardChange) =>
    send(http.PATCH("/v1/board/{id}", { ...at(id), body })),
  deleteCard: (id: number) => send(http.DELETE("/v1/board/{id}", at(id))),
  startCard: (id: number) => send(http.POST("/v1/board/{id}/start", at(id))),

  findRule: (id: string) => send(http.GET("/v1/rules/{id}", at(id))),
  checkRule: (text: string) => send(http.POST("/v1/rule-checks", typed(text))),
  saveRule: (id: string, text: string) =>
    send(http.PUT("/v1/rules/{id}", { ...at(id), ...typed(text) })),
  deleteRule: (id: string) => send(http.DELETE("/v1/rules/{id}", at(id))),
  enableRule: (id: string, version: number) =>
    send(http.POST("/v1/rules/{id}/enable", { ...at(id), body: { version } })),
  disableRule: (id: string, reason?: string) =>
    send(http.POST("/v1/rules/{id}/disable", { ...at(id), body: { reason } })),
  runRule: (id: string, data?: Json) =>
    send(http.POST("/v1/rules/{id}/run", { ...at(id), body: { data } })),
  restoreRule: (id: string, version: number) =>
    send(http.POST("/v1/rules/{id}/restore", { ...at(id), body: { version } })),
  editRule: (id: string, wish: string) =>
    send(http.POST("/v1/rules/{id}/edit", { ...at(id), body: { wish } })),
  dryRun: (body: Wire.DryRunRequest) => send(http.POST("/v1/dry-runs", { body })),
  cancelRun: (id: number) => send(http.POST("/v1/runs/{id}/cancel", at(id))),

  startTask: (body: Wire.NewTask) => send(http.POST("/v1/tasks", { body })),
  followUp: (id: number, text: string) =>
    send(http.POST("/v1/tasks/{id}/messages", { ...at(id), body: { text } })),
  stopTask: (id: number) => send(http.POST("/v1/tasks/{id}/stop", at(id))),
  closeTask: (id: number) => send(http.POST("/v1/tasks/{id}/close", at(id))),

  planNow: () => send(http.POST("/v1/steward/plans")),
  cancelSteward: () => send(http.POST("/v1/steward/cancel")),
  saveStewardFile: (name: StewardFileName, text: string) =>
    send(http.PUT(`/v1/steward/${name}`, { body: { text } })),

  runOnce: (body: Wire.QuickRun) => send(http.POST("/v1/playbooks/quick", { body })),
  markRead: (id: number) => send(http.POST("/v1/reports/{id}/read", at(id))),
  giveFeedback: (id: number, body: Wire.Feedback) =>
    send(http.POST("/v1/reports/{id}/feedback", { ...at(id), body })),
  saveAsRule: (id: number, body: Wire.SaveAsRule) =>
    send(http.POST("/v1/reports/{id}/save", { ...at(id), body })),
  saveMemory: (id: string, name: string, body: Wire.NewMemory) =>
    send(http.PUT("/v1/playbooks/{id}/memories/{name}", { params: { path: { id, name } }, body })),
  deleteMemory: (id: string, name: string) =>
    send(http.DELETE("/v1/playbooks/{id}/memories/{name}", { params: { path: { id, name } } })),
  startDraft: (body: Wire.NewDraft) => send(http.POST("/v1/drafts", { body })),

  startReview: (body: Wire.NewReview) => send(http.POST("/v1/reviews", { body })),
  giveRuling: (id: number, body: Wire.NewRuling) =>
    send(http.POST("/v1/reviews/{id}/rulings", { ...at(id), body })),
  reviewFiles: (id: number) => send(http.GET("/v1/reviews/{id}/files", at(id))),

  changeSettings: (body: Json) => send(http.PATCH("/v1/settings", { body })),
  addProject: (name: string, body: Wire.NewProject) =>
    send(http.PUT("/v1/projects/{name}", { ...named(name), body })),
  removeProject: (name: string) => send(http.DELETE("/v1/projects/{name}", named(name))),
  connectTracker: (name: string, body: Wire.ConnectTracker) =>
    send(http.PUT("/v1/connections/{name}", { ...named(name), body })),
  connectSlack: (body: Wire.ConnectSlack) => send(http.PUT("/v1/connections/slack", { body })),
  connectNtfy: (body: Wire.ConnectNtfy) => send(http.PUT("/v1/connections/ntfy", { body })),
  disconnect: (name: string) => send(http.DELETE("/v1/connections/{name}", named(name))),
  doctor: () => send(http.GET("/v1/doctor")),
};
