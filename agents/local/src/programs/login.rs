//! The login file of an ACP agent that has a subscription.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::{SetupError, model_api};
use crate::sandbox::Sandbox;

/// Longer than a turn takes by default.
const RENEWAL_WINDOW: SignedDuration = SignedDuration::from_hours(2);

pub(super) struct Login<'a> {
    pub file: &'a Path,
    /// Where the program looks for it, below the sandbox's home.
    pub name: &'a str,
    /// When the program will want to renew it.
    pub renews_at: Option<Timestamp>,
    pub renewal_servers: &'a [&'a str],
}

impl Login<'_> {
    /// Read-only, unless the program is about to renew it. A renewal voids the old login, so the
    /// program must then be able to store the new one.
    pub fn share(&self, sandbox: &mut Sandbox) -> Result<(), SetupError> {
        sandbox.home.link(self.name, self.file)?;
        sandbox.files.read(self.file);
        if self.renews_at.is_some_and(|time| time.duration_since(Timestamp::now()) < RENEWAL_WINDOW)
        {
            sandbox.files.write(self.file);
            for server in self.renewal_servers {
                model_api::allow_server(sandbox, server)?;
            }
        }
        Ok(())
    }
}
