// What each service asks for when it is connected.

import { api, type Connected } from "../../api";
import type { Fields } from "../../ui/Form";

interface Question {
  name: string;
  label: string;
  hint?: string;
  kind: "code" | "secret";
  required?: boolean;
}

export interface Service {
  /** Its table in the settings. A question's `name` is its key there. */
  name: string;
  title: string;
  questions: Question[];
  /** Gives what to tell the person. */
  connect: (fields: Fields) => Promise<string>;
}

const secret = (name: string, label: string, hint: string): Question => ({
  name,
  label,
  hint,
  kind: "secret",
  required: true,
});

const ownServer: Question = {
  name: "api_url",
  label: "Address of the API",
  hint: "Only for a server of your own.",
  kind: "code",
};

function welcome({ login, token_kept_in }: Connected): string {
  const kept = token_kept_in ? ` The token is in ${token_kept_in}.` : "";
  return `Connected${login ? ` as ${login}` : ""}.${kept}`;
}

function tracker(name: string, title: string, questions: Question[]): Service {
  const connect = async (fields: Fields): Promise<string> => {
    const [api_url, url, email] = ["api_url", "url", "email"].map(
      (key) => fields(key) || undefined,
    );
    return welcome(await api.connectTracker(name, { token: fields("token"), api_url, url, email }));
  };
  return { name, title, questions, connect };
}

export const SERVICES: Service[] = [
  tracker("github", "GitHub", [
    secret("token", "Token", "One that can read issues, pull requests and checks."),
    ownServer,
  ]),
  tracker("gitlab", "GitLab", [secret("token", "Token", "With the scope `read_api`."), ownServer]),
  tracker("jira", "Jira", [
    {
      name: "url",
      label: "Site",
      hint: "Like `https://acme.atlassian.net`.",
      kind: "code",
      required: true,
    },
    {
      name: "email",
      label: "E-mail",
      hint: "Yours on Jira Cloud. Empty for Data Center.",
      kind: "code",
    },
    secret("token", "Token", "An API token, or on Data Center a personal access token."),
    { ...ownServer, hint: "Only for a Cloud token with scopes: Atlassian's gateway." },
  ]),
  tracker("linear", "Linear", [secret("token", "API key", "A personal one.")]),
  {
    name: "slack",
    title: "Slack",
    questions: [
      secret("app_token", "App-level token", "`xapp-…`, with the scope `connections:write`."),
      secret("bot_token", "Bot token", "`xoxb-…`, from Install App."),
      {
        name: "me",
        label: "You",
        hint: 'Your member id or name, for `"me"` in rules.',
        kind: "code",
      },
    ],
    async connect(fields) {
      const { workspace, channels, warnings } = await api.connectSlack({
        app_token: fields("app_token"),
        bot_token: fields("bot_token"),
        me: fields("me") || undefined,
      });
      const names = channels.map(({ name }) => `#${name}`).join(", ") || "no channel yet";
      return [`Connected to ${workspace}. The bot is in ${names}.`, ...warnings].join("\n");
    },
  },
  {
    name: "ntfy",
    title: "ntfy",
    questions: [
      {
        name: "url",
        label: "Server",
        hint: "Like `https://ntfy.sh`.",
        kind: "code",
        required: true,
      },
      {
        name: "topic",
        label: "Topic",
        hint: "Whoever knows it can read it.",
        kind: "code",
        required: true,
      },
      { name: "token", label: "Token", hint: "Only if the server wants one.", kind: "secret" },
    ],
    async connect(fields) {
      const token = fields("token") || undefined;
      await api.connectNtfy({ url: fields("url"), topic: fields("topic"), token });
      return "Connected. A test message is on its way.";
    },
  },
];
