use std::io::{self, IsTerminal};

use nightdesk_mobile_schema::{ConnectSlack, SlackConnected, SlackManifest};
use nightdesk_rules::{Invalid, web_url};
use url::Url;

use super::as_typed;
use super::token::{read_token, unasked};
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::{Output, View, ask, is_attended};

const STEPS: &str = "\
1. At https://api.slack.com/apps choose Create New App, From a manifest, and paste the above.
2. Under Basic Information, App-Level Tokens, make one with the scope connections:write (xapp-…).
3. Under Install App, install it and copy the Bot User OAuth Token (xoxb-…).";

#[derive(clap::Args)]
pub(super) struct Command {
    /// Only print the app's manifest
    #[arg(long, conflicts_with_all = ["me", "api_url"])]
    manifest: bool,
    /// Your member ID or your name in Slack, for "me" in rules
    #[arg(long, value_name = "WHO")]
    me: Option<String>,
    /// Slack's Web API [default: the one in the settings]
    #[arg(long, value_name = "URL", value_parser = web_url)]
    api_url: Option<Url>,
}

impl Command {
    pub fn run(self, daemon: &Daemon, out: Output) -> Result {
        let manifest = || daemon.get::<SlackManifest>(&[&"connections", &"slack", &"manifest"]);
        if self.manifest {
            return out.show(&manifest()?, |view, app| view.line(app.manifest.trim_end()));
        }
        let piped = (!io::stdin().is_terminal()).then(|| read_token("Slack")).transpose()?;
        if !out.is_json() && piped.as_ref().is_none_or(|text| text.trim().is_empty()) {
            out.show(&manifest()?, |view, app| view.line(format!("{}\n{STEPS}\n", app.manifest)))?;
        }
        let token = |name: &str, prefix: &str| {
            let text = match &piped {
                Some(text) => text.clone(),
                None => read_token(&format!("Slack, the {name} {prefix}…"))?,
            };
            let token = text.split_whitespace().find(|word| word.starts_with(prefix));
            token.map(String::from).ok_or_else(|| {
                let fix = "pipe both tokens in, one a line, or give each when asked at a terminal";
                Invalid::new(format!("there is no {name} token, which starts with `{prefix}`"), fix)
            })
        };
        let mut request = ConnectSlack {
            app_token: token("app-level", "xapp-")?,
            bot_token: token("bot", "xoxb-")?,
            api_url: self.api_url.map(as_typed),
            me: self.me,
        };
        let connect = |request: &ConnectSlack| daemon.put(&[&"connections", &"slack"], request);
        let mut connected: SlackConnected = connect(&request)?;
        while connected.me.is_none() && is_attended() {
            let typed = ask("Your member ID or name in Slack (Enter skips)").map_err(unasked)?;
            if typed.is_empty() {
                break;
            }
            request.me = Some(typed);
            match connect(&request) {
                Ok(again) => connected = again,
                Err(failure) => out.refuse(&failure.into()),
            }
        }
        out.show(&connected, draw)
    }
}

fn draw(view: &mut View, connected: &SlackConnected) {
    let SlackConnected { workspace, bot, me, channels, warnings, token_kept_in } = connected;
    view.line(format!("Connected to {workspace} on Slack as @{}.", bot.name));
    if let Some(place) = token_kept_in {
        view.line(format!("The tokens are kept in {place}."));
    }
    match me {
        Some(me) => view.line(format!("In rules, \"me\" is {} ({}).", me.name, me.id)),
        None => view.warning(
            "a rule that says \"me\" will not fire until \
             `nightdesk settings set slack.me MEMBER_ID`",
        ),
    }
    warnings.iter().for_each(|warning| view.warning(warning));
    let names: Vec<_> = channels.iter().map(|channel| format!("#{}", channel.name)).collect();
    view.line(match names.is_empty() {
        true => "The bot is in no channel yet.".into(),
        false => format!("The bot is in {}.", names.join(", ")),
    });
    view.hint(format!("`/invite @{}` in a channel makes it listen there.", bot.name));
}
