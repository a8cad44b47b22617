import assert from "node:assert/strict";
import { desk, press, script, sees, tool, variable } from "../helpers.mjs";
import { visit } from "../morning.mjs";

const TAG = '<img id="planted" src="/icon.svg"><script>document.title=1</script>';
const TEXT = `${TAG} [go](javascript:void(0)) javascript:void(0) \`id\` https://example.com/a?b="c".`;

export default async function ({ signedIn }) {
  const [title, text] = [variable("issue_title"), variable("issue_body")];
  await desk.rule("tickets", {
    name: TAG,
    actions: [
      { type: "board.add", title, note: text },
      {
        type: "inbox.propose",
        title,
        body: text,
        actions: [{ type: "task.create", prompt: text }],
      },
      { type: "ask", question: title, options: [title] },
    ],
  });
  await desk.emit("tickets", {
    issue_title: TAG,
    issue_body: TEXT,
    issue_url: "javascript:void(0)",
  });
  const prompt = script(
    { tool: "Bash", input: { command: "echo '<b id=planted>'" } },
    { text: TEXT },
  );
  await desk.post("/v1/tasks", { project: "app", title: TAG, prompt });
  const [proposal, question] = [await desk.item("proposal"), await desk.item("question")];
  const finished = await desk.item("finished");

  const markdown = `${TEXT}\n\n${TAG}\n\n![planted](/icon.svg) [in](#/settings) [up](//example.com) [mail](mailto:a@example.com) **bold** 2 * 3 * 4`;
  const blocks = [
    { type: "markdown", text: markdown },
    { type: "table", columns: [TAG], rows: [[markdown], [TEXT]] },
    { type: "list", items: [TEXT] },
    { type: "figures", figures: [{ label: TAG, value: "1" }] },
  ];
  await desk.post("/v1/playbooks/quick", {
    instructions: script(tool("report", { title: "Findings", blocks })),
  });
  const { report } = await desk.item("report");

  const page = await signedIn();
  const staysText = async (whole) => {
    await sees(page, whole);
    assert.equal(await page.locator("#planted, body script, main img").count(), 0, page.url());
    const links = await page
      .locator("a")
      .evaluateAll((all) => all.map((a) => a.getAttribute("href")));
    const outside = links.filter((href) => !href.startsWith("#/"));
    assert.deepEqual(
      outside.filter((href) => href !== "https://example.com/a?b="),
      [],
    );
  };
  for (const [path, whole] of [
    [`inbox/${proposal.id}`, TEXT],
    [`inbox/${question.id}`, TAG],
    [`inbox/${finished.id}`, TEXT],
    [`tasks/${finished.task}`, TEXT],
    ["board/1", TEXT],
    [`runs/${proposal.runs[0]}`, TAG],
    [`reports/${report}`, "planted in up mail bold 2 * 3 * 4"],
    ["rules", TAG],
    ["rules/tickets/history", TAG],
    ["rules/tickets/test", TAG],
  ]) {
    await visit(page, path);
    await staysText(whole);
  }
  await press(page, "Dry run");
  await staysText("Would run");
  await page.keyboard.press("Control+k");
  await staysText(TAG);
}
