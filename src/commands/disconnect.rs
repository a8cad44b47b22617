use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::Output;

/// Stop using a service, and forget its token
#[derive(clap::Args)]
pub struct Command {
    /// The service
    #[arg(value_parser = ["github", "ntfy"])]
    name: String,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        Daemon::find()?.delete(&[&"connections", &self.name])?;
        out.done(&format!("Disconnected {}.", self.name))
    }
}
