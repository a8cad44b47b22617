use nightdesk_mobile_schema::{Device, DeviceId, Page};

use crate::daemon::{ALL, Daemon};
use crate::failure::Result;
use crate::terminal::{Output, Table, View, cell, relative, state};

/// List the paired phones and browsers, and revoke them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nightdesk devices
  nightdesk devices revoke 2")]
pub struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List them (the default)
    List,
    /// Sign a device out at once
    Revoke {
        /// The device's number
        id: DeviceId,
    },
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let daemon = Daemon::find()?;
        match self.verb.unwrap_or(Verb::List) {
            Verb::List => out.show(&daemon.list(&[&"devices"], &(), ALL)?, draw),
            Verb::Revoke { id } => {
                daemon.delete(&[&"devices", &id])?;
                out.done(&format!("Revoked device {id}."))
            }
        }
    }
}

fn draw(view: &mut View, devices: &Page<Device>) {
    let rows = devices.items.iter().map(|one| {
        let pushes = one.push.as_ref().map_or_else(|| cell("off"), |push| state(push.state));
        [cell(one.id), cell(one.role), cell(relative(one.last_seen)), pushes, cell(&one.name)]
    });
    view.list(
        Table::new(["ID", "ROLE", "SEEN", "PUSHES", "NAME"], rows),
        "No device is paired. `nightdesk pair` adds one.",
    );
}
