import { daemon, script } from "./support/daemon.mjs";
import { expect, test } from "./support/fixtures.mjs";
import {
  button,
  clickButton,
  clickLink,
  submitDialog,
  textbox,
  visibleText,
} from "./support/page.mjs";

const bash = (command) => ({ tool: "Bash", input: { command } });
const state = async () => (await daemon.list("/v1/tasks"))[0].state;

test("a task can be started, answered, followed up and closed", async ({ newSignedInPage }) => {
  const page = await newSignedInPage();
  await clickLink(page, "Tasks");
  await clickButton(page, "New task");
  const steps = script(bash("echo more >> README.md; git --version"), bash("npm publish"), {
    text: "All set.",
  });
  await textbox(page, "What should the agent do?").fill(`Tidy up\n${steps}`);
  await submitDialog(page, "Start task");

  const request = page.getByRole("region", { name: "Permission request" });
  const transcript = page.getByRole("log");
  await expect(visibleText(request, "git --version")).toBeVisible();
  await clickButton(request, "Allow once");
  await expect(visibleText(request, "npm publish")).toBeVisible();
  await clickButton(request, "Deny");
  await textbox(page, "Reason").fill("not from here");
  await submitDialog(page, "Deny");
  await expect(visibleText(transcript, "not from here")).toBeVisible();
  await expect(visibleText(transcript, /^All set.$/)).toBeVisible();
  // The end of the turn changes the heading above the files, which could make the click miss.
  await expect(visibleText(page, /^Idle$/)).toBeVisible();
  await page.getByText("1 changed file").click();
  await expect(
    visibleText(page.getByRole("listitem").filter({ hasText: "+1" }), "README.md"),
  ).toBeVisible();

  const question = {
    question: "Which colour?",
    header: "Colour",
    options: [{ label: "Red" }, { label: "Green" }],
  };
  const asking = { tool: "AskUserQuestion", input: { questions: [question] } };
  await textbox(page, "Follow-up").fill(script(asking, { sleep: 600, text: "Never said." }));
  await clickButton(page, "Send");
  await expect(button(request, "Write an answer")).toBeVisible();
  await clickButton(request, "Green");
  await expect(visibleText(page, "The agent is working")).toBeVisible();
  await expect(textbox(page, "Follow-up")).toHaveValue("");
  await clickButton(page, "Stop");
  await expect.poll(state).toEqual("idle");
  await clickButton(page, "Close task");
  await submitDialog(page, "Close task");
  await expect(textbox(page, "Follow-up")).toHaveCount(0);
  await expect.poll(state).toEqual("closed");
});
