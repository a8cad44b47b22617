//! The login file of an ACP agent that has a subscription.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::{SetupError, model_api};
use crate::sandbox::Sandbox;

/// Longer than a turn takes by default.
const RENEWAL_WINDOW: SignedDuration = SignedDuration::from_hours(2);

pub(super) struct Login<'a> {
    pub file: &'a Path,
    /// The path at which the program expects the file, relative to the sandbox's home.
    pub name: &'a str,
    /// When the program will renew the login.
    pub renews_at: Option<Timestamp>,
    pub renewal_servers: &'a [&'a str],
}

impl Login<'_> {
    /// Shares the file read-only, unless a renewal is due soon. A renewal invalidates the old
    /// login, so the program must be able to save the new one.
    pub fn share(&self, sandbox: &mut Sandbox) -> Result<(), SetupError> {
        sandbox.home.link(self.name, self.file)?;
        sandbox.files.allow_read(self.file);
        if self.renews_at.is_some_and(|time| time.duration_since(Timestamp::now()) < RENEWAL_WINDOW)
        {
            sandbox.files.allow_write(self.file);
            for server in self.renewal_servers {
                model_api::allow_server(sandbox, server)?;
            }
        }
        Ok(())
    }
}
