use std::net::SocketAddr;

use crate::failure::{Failure, Result};
use crate::terminal::Output;

/// Run the daemon in the foreground, until Ctrl-C
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nightdesk serve
  NIGHTDESK_HOME=/tmp/trial nightdesk serve --listen 127.0.0.1:0")]
pub struct Command {
    /// The address and port to listen on; port 0 picks a free port [default: `listen` in the
    /// settings]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        crate::service::start::detach_if_requested()?;
        crate::serve::run(self.listen, out).map_err(Failure::Engine)
    }
}
