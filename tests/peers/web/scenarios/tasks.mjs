import { becomes, button, confirm, desk, field, follow, press, script, sees } from "../helpers.mjs";

const bash = (command) => ({ tool: "Bash", input: { command } });
const state = async () => (await desk.list("/v1/tasks"))[0].state;

export default async function ({ signedIn }) {
  const page = await signedIn();
  await follow(page, "Tasks");
  await press(page, "New task");
  const steps = script(bash("echo more >> README.md; git --version"), bash("npm publish"), {
    text: "All set.",
  });
  await field(page, "What should the agent do?").fill(`Tidy up\n${steps}`);
  await confirm(page, "Start task");

  const request = page.getByRole("region", { name: "The agent waits for you" });
  const transcript = page.getByRole("log");
  await sees(request, "git --version");
  await press(request, "Allow once");
  await sees(request, "npm publish");
  await press(request, "Deny");
  await field(page, "Reason").fill("not from here");
  await confirm(page, "Deny");
  await sees(transcript, "not from here");
  await sees(transcript, /^All set.$/);
  await page.getByText("1 changed file").click();
  await sees(page.getByRole("listitem").filter({ hasText: "+1" }), "README.md");

  const question = {
    question: "Which colour?",
    header: "Colour",
    options: [{ label: "Red" }, { label: "Green" }],
  };
  const asking = { tool: "AskUserQuestion", input: { questions: [question] } };
  await field(page, "Follow-up").fill(script(asking, { sleep: 600, text: "Never said." }));
  await press(page, "Send");
  await button(request, "Write an answer").waitFor();
  await press(request, "Green");
  await sees(page, "The agent is working");
  await becomes(() => field(page, "Follow-up").inputValue(), "");
  await press(page, "Stop");
  await becomes(state, "idle");
  await press(page, "Close task");
  await confirm(page, "Close task");
  await field(page, "Follow-up").waitFor({ state: "detached" });
  await becomes(state, "closed");
}
