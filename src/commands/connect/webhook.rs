use nightdesk_mobile_schema::{Hook, HookSender, NewHook};
use nightdesk_rules::HookName;

use super::token::{filled, read_token};
use crate::commands::arguments::one_of;
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::{Output, View, cell, maybe};

const SENDERS: &[&str] = &["github", "gitlab", "jira", "linear", "standard", "bearer"];

/// Make an address that other services can post to, and print its secret once
#[derive(clap::Args)]
pub(super) struct Command {
    /// What rules call it, and the end of its address
    name: HookName,
    /// Take only this sender's way of signing [default: any]
    #[arg(long, value_parser = one_of::<HookSender>(SENDERS))]
    sender: Option<HookSender>,
    /// Read the secret from standard input, for a sender that chooses it, as Linear does
    #[arg(long)]
    secret_stdin: bool,
    /// Give a hook that exists a new secret
    #[arg(long)]
    replace: bool,
}

impl Command {
    pub fn run(self, daemon: &Daemon, out: Output) -> Result {
        let Self { name, sender, secret_stdin, replace } = self;
        let secret = secret_stdin.then(|| filled(&read_token("the hook")?)).transpose()?;
        out.show(&daemon.put(&[&"hooks", &name], &NewHook { sender, secret, replace })?, draw)
    }
}

fn draw(view: &mut View, hook: &Hook) {
    view.line(format!(
        "Made the hook {}. Its secret is kept in {}.",
        hook.name, hook.secret_kept_in
    ));
    view.gap();
    view.facts([("Address", cell(&hook.url)), ("Secret", maybe(hook.secret.as_ref()))]);
    view.gap();
    if hook.secret.is_some() {
        view.hint("Give the sender both now: the secret is not shown again.");
    }
    if hook.url.starts_with("http://") {
        view.hint("For a sender on another host, put a proxy in front and set `public_url`.");
    }
    view.hint(format!(
        "A rule listens with `trigger = {{ type = \"webhook\", hook = \"{}\" }}`.",
        hook.name
    ));
}
