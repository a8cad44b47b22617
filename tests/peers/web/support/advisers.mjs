// Scripts for the fake agent: a plan, a playbook's report, and the reviews of a panel.
import { daemon, script, tool } from "./daemon.mjs";
import { expect } from "./fixtures.mjs";

export const PLAN = script(
  tool("propose", {
    project: "app",
    title: "Fix the flaky checkout test",
    brief: "`checkout.spec.ts` fails one run in five. Find the race, and fix it without retries.",
    rationale: "It has failed three of the last ten builds, and holds up two pull requests.",
    safe: true,
    ticket: "SHOP-212",
  }),
  tool("propose", {
    project: "app",
    title: "Release version 2.5",
    brief: "Tag 2.5 and run `npm publish`.",
    rationale: "Eleven commits have landed since 2.4.",
    safe: false,
  }),
  tool("finish", {
    summary:
      "The **checkout test** comes first: it holds up two pull requests.\n\n- Version 2.5 is ready, but that is your call.\n- Nothing else has changed since Friday.",
  }),
);

export const proposal = (title, keys) =>
  tool("propose", {
    title,
    summary: "Searching for “creme” finds nothing, although the shop sells crème brûlée.",
    rationale: "Two customers wrote in, and `search.ts` compares the text as it is.",
    confidence: 0.85,
    button: "start",
    project: "app",
    brief: "Fold accents in `search.ts`, and add a test.",
    ...keys,
  });

export const REPORT = tool("report", {
  title: "Two tickets are worth starting today",
  blocks: [
    { type: "markdown", text: "Search is the one that **customers notice**. The rest can wait." },
    {
      type: "figures",
      figures: [
        { label: "Assigned", value: "7", note: "2 are new" },
        { label: "In progress", value: "2" },
        { label: "Oldest", value: "19 days" },
      ],
    },
    {
      type: "table",
      title: "Tickets",
      columns: ["Ticket", "Call", "Reason"],
      rows: [
        ["[SHOP-231](https://example.com/231)", "Start", "Small, and a test can prove it"],
        ["SHOP-198", "Leave", "It waits for a design"],
      ],
    },
    { type: "list", title: "Reviews for you", items: ["Rename `Basket` to `Cart`, since Monday"] },
  ],
});

const finding = (decision, option, claim, evidence, keys) => ({
  decision,
  option,
  claim,
  evidence,
  severity: "medium",
  stance: "recommend",
  confidence: 0.7,
  ...keys,
});

const review = (summary, findings, keys) => [
  tool("submit_review", { summary, risk: "medium", findings, ...keys }),
];

const byRole = (architect, operator, thirdReviewer) =>
  script({
    cases: [
      ["Your role is the architect", architect],
      ["Your role is the operator", operator],
      ["", thirdReviewer],
    ],
  });

const postgres = finding(
  "database",
  "PostgreSQL",
  "Orders will be written from three services.",
  "The importer and the shop already wait for each other's locks.",
  { confidence: 0.8 },
);
const sqlite = finding(
  "database",
  "SQLite",
  "Nobody is on call for a database server.",
  "One host takes 40 orders an hour, and a backup is one file.",
  { stance: "block" },
);
const cache = finding("cache", "None", "Nothing is slow yet.", "Pages take 40 ms.");

export const TOPIC = `Where should the orders be stored?\n\n${byRole(
  review("Move now, while the schema is small.", [postgres, cache], {
    next_actions: ["Measure how long the importer holds its lock"],
  }),
  review("A server is more than this team can look after.", [sqlite, cache], {
    open_questions: ["Who would restore a backup at night?"],
  }),
  review("Try the simple thing first.", [
    finding("database", "SQLite", "WAL mode has not been tried.", "`db.ts` never sets it."),
  ]),
)}`;

/** In the second round, the third reviewer switches to PostgreSQL and the operator does not. */
export const SECOND_ROUND = byRole(
  review("I stay with it.", [postgres]),
  review("A managed server still needs someone.", [sqlite]),
  review("The importer's locks convince me.", [postgres]),
);

/** Creates a plan, a report and a review. Returns the routes of their screens, by name. */
export async function createAdviserSamples() {
  await daemon.call("PATCH", "/v1/settings", { steward: { enabled: true } });
  await daemon.call("PUT", "/v1/steward/instructions", { text: PLAN });
  const plan = await daemon.post("/v1/steward/plans");
  const extra = script(proposal("Make search ignore accents"), REPORT);
  await daemon.rule("triage", {
    name: "Morning triage",
    actions: [
      { type: "playbook", template: "morning-triage", extra, signals: [{ type: "tickets" }] },
    ],
  });
  await daemon.emit("triage", {});
  await daemon.post("/v1/reviews", { topic: TOPIC });
  const { report } = await daemon.item("report");
  const { id } = await daemon.item("review");
  const { proposals } = await daemon.get(`/v1/reports/${report}`);
  await expect
    .poll(async () => (await daemon.get(`/v1/steward/plans/${plan.id}`)).state)
    .toEqual("done");
  return {
    steward: "steward",
    "model-proposal": `inbox/${proposals[0]}`,
    playbooks: "playbooks",
    playbook: "rules/triage/playbook",
    report: `reports/${report}`,
    review: `inbox/${id}`,
  };
}
