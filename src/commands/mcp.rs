use std::io::ErrorKind;
use std::process::Stdio;
use std::sync::Arc;

use nightdesk_engine::Home;
use nightdesk_rules::Invalid;
use serde::Serialize;
use serde_json::{Value, json};

use crate::daemon::{Daemon, url_in_environment};
use crate::failure::{Failure, Result};
use crate::program::lasting_path;
use crate::terminal::{Output, View};

const NAME: &str = "nightdesk";
const TOKEN_TO_FILL_IN: &str = "THE TEXT OF agent-token IN THE DAEMON'S HOME";
pub(super) const REGISTERED: &str =
    "Registered with Claude Code. In a new session, tell it: \"when X happens, do Y\".";

/// Let a coding agent write and test rules, over MCP on standard input and output
#[derive(clap::Args)]
#[command(after_help = "\
An agent starts this command by itself, once `nightdesk mcp install` has told it how. It can read
events, and test, save and remove rules; it cannot switch one on, answer the Inbox or change settings.")]
pub struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Register it with Claude Code for all your projects, and print the entry for other agents
    Install {
        /// Only print the entry
        #[arg(long)]
        print: bool,
    },
}

#[derive(Serialize)]
struct Installed {
    registered: bool,
    /// Under `mcpServers`, as most agents take it.
    entry: Value,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        match self.verb {
            None => serve(),
            Some(Verb::Install { print }) => {
                let entry = entry()?;
                let registered = if print { Ok(()) } else { register(&entry) };
                out.show(&Installed { registered: !print && registered.is_ok(), entry }, draw)?;
                registered
            }
        }
    }
}

fn serve() -> Result {
    let folder = std::env::current_dir().ok();
    // The daemon is looked for at each call, since it may start or restart later.
    let relay = Arc::new(move |request: Value| {
        let answer =
            Daemon::find_as_agent().and_then(|daemon| daemon.mcp(folder.as_deref(), &request));
        answer.map_err(|failure| failure.to_string())
    });
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Failure::Output)?;
    let served = runtime.block_on(nightdesk_api::mcp::serve_stdio(relay));
    runtime.shutdown_background();
    served.map_err(Failure::Engine)
}

/// It holds no token: the command reads the agent's from the home. For a daemon on another host
/// the person must fill that one in, since the token at hand is their own and not for an agent.
pub(super) fn entry() -> Result<Value> {
    let env = match url_in_environment()? {
        Some(url) => json!({"NIGHTDESK_URL": url, "NIGHTDESK_TOKEN": TOKEN_TO_FILL_IN}),
        None => json!({"NIGHTDESK_HOME": Home::locate()?.folder().to_string_lossy()}),
    };
    Ok(json!({"command": lasting_path()?.to_string_lossy(), "args": ["mcp"], "env": env}))
}

pub(super) fn register(entry: &Value) -> Result {
    if entry["env"]["NIGHTDESK_TOKEN"] == TOKEN_TO_FILL_IN {
        let fix = "fill it into the entry of `nightdesk mcp install --print`, and give that to \
                   `claude mcp add-json --scope user nightdesk`";
        let message = "with NIGHTDESK_URL an agent needs that daemon's `agent-token`";
        return Err(Invalid::new(message, fix).into());
    }
    let claude = |arguments: &[&str]| {
        let mut command = std::process::Command::new("claude");
        command.arg("mcp").args(arguments).args(["--scope", "user"]).stdin(Stdio::null()).output()
    };
    // Adding refuses a name that is taken, and removing one that is not fails harmlessly.
    let added =
        claude(&["remove", NAME]).and_then(|_| claude(&["add-json", NAME, &entry.to_string()]));
    let cause = match added {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => format!(
            "`claude mcp add-json` failed ({})",
            String::from_utf8_lossy(&output.stderr).trim()
        ),
        Err(error) if error.kind() == ErrorKind::NotFound => "`claude` was not found".into(),
        Err(error) => format!("`claude` could not start ({error})"),
    };
    Err(Invalid::new(
        cause,
        "install Claude Code and run this again, or give another agent the entry of `nightdesk mcp install --print`",
    ).into())
}

fn draw(view: &mut View, Installed { registered, entry }: &Installed) {
    if *registered {
        view.line(REGISTERED);
    }
    let (command, env) = (&entry["command"], &entry["env"]);
    view.heading("For Gemini CLI, Cursor and most other agents");
    view.line(format!("{:#}", json!({"mcpServers": {NAME: entry}})));
    view.heading("For Codex, in its config.toml");
    let variables = env.as_object().into_iter().flatten();
    let variables =
        variables.map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ");
    view.line(format!(
        "[mcp_servers.{NAME}]\ncommand = {command}\nargs = [\"mcp\"]\nenv = {{ {variables} }}"
    ));
    view.heading("For opencode, in opencode.json");
    view.line(
        json!({"mcp": {NAME: {"type": "local", "command": [command, "mcp"], "environment": env}}}),
    );
}
