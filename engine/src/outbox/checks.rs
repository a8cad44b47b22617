//! What `doctor` says of pushes. It sends none.

use nightdesk_rules::Invalid;

use super::recipients::{self, Lane, Recipient};
use crate::doctor::{Finding, failing, warning};
use crate::engine::Engine;
use crate::error::Result;
use crate::store::Db;

impl Engine {
    /// One finding for the whole, and one for each recipient, with their names.
    pub(crate) async fn check_pushes(&self) -> Result<Vec<(String, Finding)>> {
        let config = self.live().config.clone();
        let recipients = self.read(move |db| recipients::all(db, &config)).await?;
        let mut findings = vec![("pushes".to_owned(), overall(&recipients))];
        for to in recipients {
            findings.push((format!("pushes to {}", to.name), self.check_recipient(to).await?));
        }
        Ok(findings)
    }

    async fn check_recipient(&self, to: Recipient) -> Result<Finding> {
        let mend = |why: String| {
            Err(failing(Invalid::new(why, "once that is done, run `nightdesk push test`")))
        };
        if let Some(why) = to.expired {
            return Ok(mend(why));
        }
        let Lane { channel, device } = to.lane;
        if let Err(invalid) = self.outbox.channels.check(self, &channel).await {
            return Ok(Err(failing(invalid)));
        }
        let (trouble, has_arrived) = match device {
            Some(id) => {
                let subscription = self.device(id).await?.push;
                subscription.map(|it| (it.message, it.last_sent.is_some())).unwrap_or_default()
            }
            None => self.read(move |db| last_outcome(db, &channel)).await?,
        };
        Ok(match trouble {
            Some(why) => mend(format!("the last one did not go through: {why}")),
            None if has_arrived => Ok("the last one went through".into()),
            None => Ok("none has been sent yet; `nightdesk push test` sends one".into()),
        })
    }
}

/// Why the channel's last push did not go through, and whether it did.
fn last_outcome(db: Db<'_>, channel: &str) -> Result<(Option<String>, bool)> {
    let newest = "SELECT message, state = 'sent' FROM pushes
                  WHERE attempts > 0 AND state != 'withdrawn' AND channel = ? ORDER BY id DESC";
    Ok(db.row(newest, &[&channel], |row| Ok((row.get(0)?, row.get(1)?)))?.unwrap_or_default())
}

fn overall(recipients: &[Recipient]) -> Finding {
    let reachable: Vec<_> = recipients.iter().filter(|to| to.expired.is_none()).collect();
    if reachable.is_empty() {
        let fix =
            "run `nightdesk pair` and switch pushes on in the app, or run `nightdesk connect ntfy`";
        return Err(warning(Invalid::new("nothing can reach your phone", fix)));
    }
    if let Some(to) = reachable.iter().find(|to| to.app_url.is_none()) {
        let message = format!("pushes to {} cannot open or answer their items", to.name);
        return Err(warning(Invalid::new(
            message,
            "set `public_url` to where your phone reaches the daemon",
        )));
    }
    Ok(format!(
        "they go to {}",
        reachable.iter().map(|to| &*to.name).collect::<Vec<_>>().join(", ")
    ))
}
