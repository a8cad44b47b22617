use nightdesk_rules::{HookName, Invalid};

use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::Output;

/// Stop using a service, and forget its token
#[derive(clap::Args)]
pub struct Command {
    /// The service
    #[arg(value_parser = ["github", "gitlab", "jira", "linear", "slack", "ntfy", "webhook"])]
    name: String,
    /// With `webhook`: the hook
    #[arg(required_if_eq("name", "webhook"))]
    hook: Option<HookName>,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        match &self.hook {
            None => Daemon::find()?.delete(&[&"connections", &self.name])?,
            Some(hook) if self.name == "webhook" => Daemon::find()?.delete(&[&"hooks", hook])?,
            Some(hook) => {
                return Err(Invalid::new(
                    format!("{} has only one connection", self.name),
                    format!("leave out `{hook}`"),
                )
                .into());
            }
        }
        let hook = self.hook.map(|hook| format!(" {hook}")).unwrap_or_default();
        out.done(&format!("Disconnected {}{hook}.", self.name))
    }
}
