use std::net::SocketAddr;

use crate::failure::{Failure, Result};
use crate::terminal::Output;

/// Run the daemon, until Ctrl-C
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nightdesk serve
  NIGHTDESK_HOME=/tmp/trial nightdesk serve --listen 127.0.0.1:0")]
pub struct Command {
    /// The address and port; port 0 picks one [default: `listen` in the settings]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        crate::service::start::leave_terminal_if_asked()?;
        crate::serve::run(self.listen, out).map_err(Failure::Engine)
    }
}
