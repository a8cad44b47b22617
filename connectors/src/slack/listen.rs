//! Keeps a Socket Mode connection open. When Slack is about to close a socket, the replacement is
//! opened while the old socket still delivers events.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use nightdesk_rules::{Duration, InvalidValue, Time};

use super::api::{Account, Client, SlackError};
use super::arrival::EventBatch;
use super::socket::{Disconnect, SocketConnection, connection_error};

/// The min delay between connection attempts. It doubles after each attempt that fails or ends
/// right after `hello`.
const MIN_BACKOFF: Duration = Duration::seconds(1);
const MAX_BACKOFF: Duration = Duration::minutes(1);
const AUTH_RETRY_DELAY: Duration = Duration::minutes(10);
/// After this many consecutive sockets that ended right after `hello`, a new socket is reported as
/// connected only once it is stable.
const MAX_UNSTABLE_SOCKETS: u32 = 3;

/// The storage and callbacks that [`listen`] uses.
pub trait SocketHost: Sync {
    /// Called when a socket has connected, before any of its events are stored. Events from before
    /// this point may have been missed.
    fn on_socket_connected(
        &self,
        account: &Account,
    ) -> impl Future<Output = Result<(), InvalidValue>> + Send;

    /// Stores `delivery` durably. Its events are acknowledged to Slack only after this returns.
    fn store_events(
        &self,
        delivery: EventBatch,
    ) -> impl Future<Output = Result<(), InvalidValue>> + Send;

    /// Called for every frame received, including pongs.
    fn on_frame_received(&self, time: Time);

    fn report(&self, state: SocketState);
}

#[derive(Debug, Clone, Default)]
pub enum SocketState {
    #[default]
    Connecting,
    /// `strangers` is the number of sockets that other programs have open for this app. Slack
    /// splits the events among all of an app's sockets.
    Connected {
        account: Account,
        other_sockets: u64,
    },
    Down {
        failure: SlackError,
        next_attempt: Time,
    },
}

/// Receives events and reconnects whenever the socket fails. Never returns.
pub async fn listen(client: &Client, host: &impl SocketHost) {
    let timer = &*client.timer;
    let mut draining = FuturesUnordered::new();
    let mut next_attempt = timer.now();
    // Consecutive attempts that got no `hello`.
    let mut failures = 0;
    // Consecutive sockets that ended right after `hello`.
    let mut unstable_sockets = 0;
    // Whether Slack's connection count may still include our previous socket.
    let mut had_socket = false;
    loop {
        run_with(&mut draining, timer.sleep_until(next_attempt)).await;
        let started_at = timer.now();
        let opened = run_with(&mut draining, async {
            let connection = SocketConnection::open(client).await?;
            let account = client.account().await?;
            host.on_socket_connected(account).await.map_err(SlackError::Unavailable)?;
            Ok((connection, account.clone()))
        });
        let failure = match opened.await {
            Ok((mut connection, account)) => {
                let own_sockets = 1 + draining.len().max(had_socket.into()) as u64;
                let other_sockets = connection.connections.saturating_sub(own_sockets);
                host.on_frame_received(timer.now());
                let served = run_with(&mut draining, async {
                    while unstable_sockets >= MAX_UNSTABLE_SOCKETS && !connection.is_stable() {
                        if let Err(end) = connection.serve_once(host).await {
                            return end;
                        }
                    }
                    host.report(SocketState::Connected { account, other_sockets });
                    connection.serve(host).await
                });
                let end = served.await;
                unstable_sockets = if connection.is_stable() {
                    0
                } else {
                    u32::saturating_add(unstable_sockets, 1)
                };
                next_attempt = started_at + backoff(unstable_sockets.saturating_sub(1));
                failures = 0;
                had_socket = true;
                let failure = match end {
                    Disconnect::ClosingSoon if unstable_sockets < MAX_UNSTABLE_SOCKETS => {
                        draining.push(connection.drain(host));
                        continue;
                    }
                    Disconnect::ClosingSoon => {
                        connection_error("Slack closes each socket right after it opens")
                    }
                    Disconnect::TimedOut => {
                        connection_error("the socket to Slack stopped responding")
                    }
                    Disconnect::Failed(failure) => failure,
                };
                run_with(&mut draining, connection.close()).await;
                failure
            }
            Err(failure) => {
                failures = u32::saturating_add(failures, 1);
                next_attempt = timer.now() + backoff(failures);
                failure
            }
        };
        next_attempt = match failure {
            SlackError::AuthRejected(_) => timer.now() + AUTH_RETRY_DELAY,
            SlackError::RateLimited(until) => until,
            _ => next_attempt.max(timer.now()),
        };
        tracing::warn!(%failure, "Slack is not connected");
        host.report(SocketState::Down { failure, next_attempt });
    }
}

fn backoff(doublings: u32) -> Duration {
    MIN_BACKOFF.times(2_u32.saturating_pow(doublings)).min(MAX_BACKOFF)
}

/// Awaits `work` while also driving the futures in `others`.
async fn run_with<T>(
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
