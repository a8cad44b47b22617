//! Waiting for a model that the daemon has started.

use std::time::Duration;

use nightdesk_mobile_schema::Progress;
use nightdesk_rules::Invalid;

use crate::failure::Result;
use crate::terminal::tell;

const PAUSE: Duration = Duration::from_millis(300);

// A doc comment would become the help of the commands that use it.
#[derive(clap::Args, Default)]
pub struct Patience {
    /// Return at once, while the model works
    #[arg(long)]
    detach: bool,
}

/// How something that a model works on stands.
pub enum Standing {
    /// With what holds it up, if anything does.
    Working(Option<String>),
    Over,
}

impl Standing {
    pub fn of(state: Progress, message: &Option<String>) -> Self {
        if state == Progress::Working { Self::Working(message.clone()) } else { Self::Over }
    }
}

impl Patience {
    /// Reads `latest` again until it is over.
    pub fn wait<T>(
        &self,
        mut latest: T,
        standing: impl Fn(&T) -> Standing,
        read: impl Fn(&T) -> Result<T>,
    ) -> Result<T> {
        let mut told = None;
        while !self.detach
            && let Standing::Working(obstacle) = standing(&latest)
        {
            let line = obstacle.unwrap_or_else(|| "a model is at work".into());
            if told.as_ref() != Some(&line) {
                tell(&format!("Waiting: {line}. Ctrl-C leaves it running."));
            }
            told = Some(line);
            std::thread::sleep(PAUSE);
            latest = read(&latest)?;
        }
        Ok(latest)
    }
}

/// Makes the command fail if what it waited for did.
pub fn check_is_done(what: &str, has_failed: bool, message: Option<String>) -> Result {
    let why = message.unwrap_or_else(|| "it did not say why".into());
    match has_failed {
        true => Err(Invalid::new(format!("{what} did not finish"), why).into()),
        false => Ok(()),
    }
}

pub fn has_failed(state: Progress) -> bool {
    matches!(state, Progress::Failed | Progress::Cancelled)
}
