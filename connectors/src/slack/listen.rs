//! Keeping a socket open. A new one is opened while the old one still delivers.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use nightdesk_rules::{Duration, Invalid, Time};

use super::api::{Account, Client, Failure};
use super::arrival::Delivery;
use super::link::{End, Link, lost};

/// The least time from one attempt to the next. It doubles with each that gets no further than `hello`.
const FIRST_BACK_OFF: Duration = Duration::seconds(1);
const LONGEST_BACK_OFF: Duration = Duration::minutes(1);
const SIGNED_OUT_WAIT: Duration = Duration::minutes(10);
/// After this many sockets in a row that only said `hello`, a new one must prove itself.
const BRIEF_BEFORE_DOUBT: u32 = 3;

/// What listening needs from the program around it.
pub trait Host: Sync {
    /// A socket is ready, and nothing from it has been kept yet. Events before it may be missing.
    fn greeted(&self, account: &Account) -> impl Future<Output = Result<(), Invalid>> + Send;

    /// Returns once `delivery` is on disk. Only then is it acknowledged.
    fn keep(&self, delivery: Delivery) -> impl Future<Output = Result<(), Invalid>> + Send;

    /// A frame came, be it only a pong.
    fn heard(&self, time: Time);

    fn report(&self, state: State);
}

#[derive(Debug, Clone, Default)]
pub enum State {
    #[default]
    Connecting,
    /// `strangers` counts the app's sockets that are not ours. Each takes a share of the events.
    Connected {
        account: Account,
        strangers: u64,
    },
    Down {
        failure: Failure,
        next_attempt: Time,
    },
}

/// Never returns.
pub async fn listen(client: &Client, host: &impl Host) {
    let timer = &*client.timer;
    let mut retiring = FuturesUnordered::new();
    // Attempts in a row that got no `hello`, and sockets in a row that gave no more than that.
    let (mut next_attempt, mut failures, mut brief) = (timer.now(), 0, 0);
    // Whether Slack may still count the last socket.
    let mut left_one_behind = false;
    loop {
        alongside(&mut retiring, timer.sleep_until(next_attempt)).await;
        let began = timer.now();
        let opened = alongside(&mut retiring, async {
            let (link, account) = (Link::open(client).await?, client.account().await?);
            host.greeted(account).await.map_err(Failure::Unavailable)?;
            Ok((link, account.clone()))
        });
        let failure = match opened.await {
            Ok((mut link, account)) => {
                let ours = 1 + retiring.len().max(left_one_behind.into()) as u64;
                let strangers = link.connections.saturating_sub(ours);
                host.heard(timer.now());
                let served = alongside(&mut retiring, async {
                    while brief >= BRIEF_BEFORE_DOUBT && !link.is_proven() {
                        if let Err(end) = link.serve_once(host).await {
                            return end;
                        }
                    }
                    host.report(State::Connected { account, strangers });
                    link.serve(host).await
                });
                let end = served.await;
                brief = if link.is_proven() { 0 } else { u32::saturating_add(brief, 1) };
                next_attempt = began + back_off(brief.saturating_sub(1));
                (failures, left_one_behind) = (0, true);
                let failure = match end {
                    End::Retiring if brief < BRIEF_BEFORE_DOUBT => {
                        retiring.push(link.drain(host));
                        continue;
                    }
                    End::Retiring => lost("Slack retires each socket as soon as it is open"),
                    End::Silent => lost("the socket to Slack fell silent"),
                    End::Lost(failure) => failure,
                };
                alongside(&mut retiring, link.close()).await;
                failure
            }
            Err(failure) => {
                failures = u32::saturating_add(failures, 1);
                next_attempt = timer.now() + back_off(failures);
                failure
            }
        };
        next_attempt = match failure {
            Failure::SignedOut(_) => timer.now() + SIGNED_OUT_WAIT,
            Failure::RateLimited(until) => until,
            _ => next_attempt.max(timer.now()),
        };
        tracing::warn!(%failure, "Slack is not connected");
        host.report(State::Down { failure, next_attempt });
    }
}

fn back_off(doublings: u32) -> Duration {
    FIRST_BACK_OFF.times(2_u32.saturating_pow(doublings)).min(LONGEST_BACK_OFF)
}

/// Does `work`, and meanwhile lets `others` go on.
async fn alongside<T>(
    others: &mut FuturesUnordered<impl Future<Output = ()>>,
    work: impl Future<Output = T>,
) -> T {
    let mut work = std::pin::pin!(work);
    loop {
        tokio::select! {
            done = &mut work => return done,
            Some(()) = others.next() => {}
        }
    }
}
