//! What a service's answer means for the push, for its recipient and for the Inbox.

use nightdesk_connectors::push::Sent;
use nightdesk_mobile_schema::{PushId, PushState, SubscriptionState};
use nightdesk_rules::{Duration, Time};

use super::recipients::{self, Lane, Recipient};
use crate::error::Result;
use crate::inbox::{self, Alert, NewItem};
use crate::store::Tx;

const FIRST_RETRY: Duration = Duration::seconds(5);
const LONGEST_RETRY: Duration = Duration::minutes(10);
/// Whatever the service asks for.
const LONGEST_WAIT: Duration = Duration::hours(1);
const GIVE_UP_AFTER: Duration = Duration::days(2);
/// After this many failed attempts, mostly a few minutes of them, the Inbox says so.
const ATTEMPTS_BEFORE_NOTICE: u32 = 6;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Retries {
    Yes,
    No,
}

pub(super) fn record(
    tx: &mut Tx<'_>,
    id: PushId,
    to: &Recipient,
    sent: &Sent,
    retries: Retries,
) -> Result<()> {
    let count =
        "UPDATE pushes SET attempts = attempts + 1 WHERE id = ? RETURNING attempts, created";
    let counted = tx.db.row(count, &[&id], |row| Ok((row.get::<u32>(0)?, row.get::<Time>(1)?)))?;
    let Some((attempts, created)) = counted else { return Ok(()) };
    let (lane, end) =
        (&to.lane, "UPDATE pushes SET state = ?, message = ?, next_attempt = NULL WHERE id = ?");
    // The answer may be about an address that has been given up meanwhile.
    let recipients = recipients::reachable(tx.db, &tx.live.config)?;
    let is_current = recipients.iter().any(|one| (&one.lane, &one.address) == (lane, &to.address));
    let may_retry = retries == Retries::Yes && tx.now.since(created) < GIVE_UP_AFTER;
    match sent {
        Sent::Done => {
            tx.db.run(end, &[&PushState::Sent, &None::<&str>, &id])?;
            if is_current {
                tx.db.run(
                    "UPDATE devices SET push_sent = ? WHERE id = ?",
                    &[&tx.now, &lane.device],
                )?;
                set_state(tx, lane, SubscriptionState::Active, None)?;
                inbox::withdraw(tx, &notice_key(lane), "a push went through")?;
            }
        }
        // It is still pending, and goes to the new address.
        _ if !is_current && may_retry => {}
        Sent::Retry { after, why } if may_retry => {
            let wait = FIRST_RETRY.times(1 << (attempts - 1).min(16)).min(LONGEST_RETRY);
            let again = tx.now + wait.max(after.unwrap_or_default()).min(LONGEST_WAIT);
            // The pushes behind it wait too: they would meet the same trouble, and lose their order.
            tx.db.run(
                "UPDATE pushes SET next_attempt = ?1, message = ?2
                 WHERE state = 'pending' AND channel = ?3 AND device IS ?4 AND next_attempt < ?1",
                &[&again, why, &lane.channel, &lane.device],
            )?;
            set_state(tx, lane, SubscriptionState::Failing, Some(why))?;
            if attempts == ATTEMPTS_BEFORE_NOTICE {
                tell(tx, to, why)?;
            }
        }
        Sent::Retry { why, .. } | Sent::Refused { why } | Sent::Gone { why } => {
            tx.db.run(end, &[&PushState::Failed, why, &id])?;
            match sent {
                _ if !is_current => {}
                Sent::Gone { .. } => retire(tx, to, why)?,
                _ => {
                    set_state(tx, lane, SubscriptionState::Failing, Some(why))?;
                    // Whoever runs a test reads its answer.
                    if retries == Retries::Yes {
                        tell(tx, to, why)?;
                    }
                }
            }
        }
    }
    Ok(())
}

/// Nothing more is sent to the device until it subscribes again.
pub(super) fn retire(tx: &mut Tx<'_>, device: &Recipient, why: &str) -> Result<()> {
    set_state(tx, &device.lane, SubscriptionState::Expired, Some(why))?;
    end_pending(tx, &device.lane, PushState::Failed, why)?;
    let title = format!("{} must subscribe to pushes again", device.name);
    NewItem::notice(&notice_key(&device.lane), title, why).raise(tx, Alert::Silent).map(drop)
}

/// For a lane that the person has given up.
pub(super) fn close(tx: &mut Tx<'_>, lane: &Lane, why: &str) -> Result<()> {
    end_pending(tx, lane, PushState::Withdrawn, why)?;
    inbox::withdraw(tx, &notice_key(lane), why)
}

pub(super) fn notice_key(lane: &Lane) -> String {
    lane.device.map_or_else(|| format!("pushes {}", lane.channel), |id| format!("pushes {id}"))
}

fn end_pending(tx: &Tx<'_>, lane: &Lane, state: PushState, why: &str) -> Result<()> {
    let end = "UPDATE pushes SET state = ?, message = ?, next_attempt = NULL
               WHERE state = 'pending' AND channel = ? AND device IS ?";
    tx.db.run(end, &[&state, &why, &lane.channel, &lane.device]).map(drop)
}

fn set_state(tx: &Tx<'_>, lane: &Lane, state: SubscriptionState, why: Option<&str>) -> Result<()> {
    let set = "UPDATE devices SET push_state = ?, push_message = ? WHERE id = ?";
    tx.db.run(set, &[&state, &why, &lane.device]).map(drop)
}

fn tell(tx: &mut Tx<'_>, to: &Recipient, why: &str) -> Result<()> {
    let title = format!("Pushes to {} are not getting through", to.name);
    NewItem::notice(&notice_key(&to.lane), title, why).raise(tx, Alert::Silent).map(drop)
}
