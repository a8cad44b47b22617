//! One socket: opening it, storing and acknowledging what comes, and noticing when it is dead.

use std::error::Error;

use futures_util::{FutureExt, SinkExt, StreamExt};
use nightdesk_rules::{Duration, Invalid, Time, shorten};
use reqwest::header::{
    CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE,
};
use reqwest::redirect::Policy;
use reqwest::{StatusCode, Upgraded};
use serde_json::{Value, json};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::{client::generate_key, derive_accept_key};
use tokio_tungstenite::tungstenite::protocol::Role;
use tokio_tungstenite::tungstenite::{self, Message};
use url::Url;

use super::Timer;
use super::api::{Account, Client, Failure};
use super::arrival::Delivery;
use super::listen::Host;
use nightdesk_rules::is_loopback;

const PING_EVERY: Duration = Duration::seconds(10);
/// After a sleep a socket looks open and stays silent. Only this deadline finds that out.
const LONGEST_SILENCE: Duration = Duration::seconds(30);
/// Slack leaves TCP open after the closing handshake, so that is not waited for.
const CLOSE_TIMEOUT: Duration = Duration::seconds(1);
/// A socket that is still heard this long after `hello` is one that works.
const PROVEN_AFTER: Duration = Duration::seconds(15);
const MOST_FRAMES_PER_COMMIT: usize = 256;

type Socket = WebSocketStream<Upgraded>;

pub(super) struct Link<'a> {
    socket: Socket,
    timer: &'a (dyn Timer + 'static),
    account: &'a Account,
    greeted: Time,
    last_heard: Time,
    next_ping: Time,
    has_delivered: bool,
    /// How many sockets the app had open at `hello`, with this one.
    pub connections: u64,
}

/// Why a link is not the one to rely on any more.
pub(super) enum End {
    /// It still works, and Slack will close it soon.
    Retiring,
    Silent,
    Lost(Failure),
}

impl<'a> Link<'a> {
    /// Returns once Slack has said `hello`.
    pub async fn open(client: &'a Client) -> Result<Self, Failure> {
        let (account, timer) = (client.account().await?, &*client.timer);
        let address = client.socket_address().await?;
        let greeted = timer.before(timer.now() + LONGEST_SILENCE, async {
            let mut socket = upgrade(address).await?;
            loop {
                let frame = json_in(socket.next().await)?;
                match frame["type"].as_str() {
                    Some("hello") => return Ok((socket, frame["num_connections"].as_u64())),
                    Some("disconnect") => return Err(dismissed(&frame)),
                    _ => {}
                }
            }
        });
        let (socket, connections) =
            greeted.await.ok_or_else(|| lost("Slack sent no greeting"))??;
        let connections = connections.unwrap_or(1);
        let greeted = timer.now();
        Ok(Self {
            socket,
            timer,
            account,
            greeted,
            last_heard: greeted,
            next_ping: greeted + PING_EVERY,
            has_delivered: false,
            connections,
        })
    }

    /// Whether it has done more than say `hello`.
    pub fn is_proven(&self) -> bool {
        self.has_delivered || self.last_heard.since(self.greeted) >= PROVEN_AFTER
    }

    pub async fn serve(&mut self, host: &impl Host) -> End {
        loop {
            if let Err(end) = self.serve_once(host).await {
                return end;
            }
        }
    }

    /// Takes the next frames, or sends a ping if that is due first.
    pub async fn serve_once(&mut self, host: &impl Host) -> Result<(), End> {
        let deadline = self.last_heard + LONGEST_SILENCE;
        let first = self.timer.before(self.next_ping.min(deadline), self.socket.next()).await;
        let now = self.timer.now();
        // Also if there is a frame, which may have waited in a buffer through a sleep.
        if now >= deadline {
            return Err(End::Silent);
        }
        match first {
            Some(first) => {
                self.last_heard = now;
                self.take(first, host).await
            }
            None => {
                self.next_ping = now + PING_EVERY;
                self.send(vec![Message::Ping(Default::default())]).await
            }
        }
    }

    /// Serves a retiring link until Slack closes it, or has had ample time to.
    pub async fn drain(mut self, host: &impl Host) {
        let timer = self.timer;
        let served = async { while matches!(self.serve(host).await, End::Retiring) {} };
        timer.before(timer.now() + LONGEST_SILENCE, served).await;
        self.close().await;
    }

    pub async fn close(mut self) {
        self.timer.before(self.timer.now() + CLOSE_TIMEOUT, self.socket.close(None)).await;
    }

    /// Stores what `first` and the frames that wait behind it hold, and then acknowledges them.
    async fn take(&mut self, first: Frame, host: &impl Host) -> Result<(), End> {
        let waiting = std::iter::from_fn(|| self.socket.next().now_or_never());
        let (mut delivery, mut acks, mut end) = (Delivery::default(), Vec::new(), None);
        for frame in [first].into_iter().chain(waiting).take(MOST_FRAMES_PER_COMMIT) {
            let frame = match json_in(frame) {
                Ok(frame) => frame,
                Err(failure) => {
                    end.get_or_insert(End::Lost(failure));
                    break;
                }
            };
            host.heard(self.last_heard);
            if let Some(id) = frame["envelope_id"].as_str() {
                acks.push(Message::text(json!({"envelope_id": id}).to_string()));
            }
            match (frame["type"].as_str(), frame["reason"].as_str()) {
                (Some("events_api"), _) => delivery.add(&frame["payload"], self.account),
                (Some("disconnect"), Some("warning" | "refresh_requested")) => {
                    end = Some(End::Retiring);
                }
                (Some("disconnect"), _) => end = Some(End::Lost(dismissed(&frame))),
                _ => {}
            }
        }
        if !acks.is_empty() {
            host.keep(delivery).await.map_err(|why| End::Lost(Failure::Unavailable(why)))?;
            self.has_delivered = true;
        }
        let sent = self.send(acks).await;
        end.map_or(sent, Err)
    }

    /// It also sends the pongs that are owed.
    async fn send(&mut self, messages: Vec<Message>) -> Result<(), End> {
        let mut messages = futures_util::stream::iter(messages).map(Ok);
        let deadline = self.last_heard + LONGEST_SILENCE;
        let sent = self.timer.before(deadline, self.socket.send_all(&mut messages)).await;
        sent.ok_or(End::Silent)?.map_err(|error| End::Lost(broken(&error)))
    }
}

type Frame = Option<Result<Message, tungstenite::Error>>;

/// Null for a frame that is not JSON text.
fn json_in(frame: Frame) -> Result<Value, Failure> {
    match frame {
        None | Some(Ok(Message::Close(_))) => Err(lost("Slack closed the socket")),
        Some(Err(error)) => Err(broken(&error)),
        Some(Ok(Message::Text(text))) => Ok(serde_json::from_str(&text).unwrap_or_default()),
        Some(Ok(_)) => Ok(Value::Null),
    }
}

/// Through reqwest, so that proxies and certificate authorities work as for every other request.
async fn upgrade(address: Url) -> Result<Socket, Failure> {
    let failed = |error: reqwest::Error| broken(&error.without_url());
    let mut builder = reqwest::Client::builder().http1_only().redirect(Policy::none());
    if is_loopback(&address) {
        builder = builder.no_proxy();
    }
    if address.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    let key = generate_key();
    let request = builder.build().map_err(failed)?.get(address);
    let request = request.header(CONNECTION, "Upgrade").header(UPGRADE, "websocket");
    let request = request.header(SEC_WEBSOCKET_VERSION, "13").header(SEC_WEBSOCKET_KEY, &key);
    let response = request.send().await.map_err(failed)?;

    let (status, proof) = (response.status(), response.headers().get(SEC_WEBSOCKET_ACCEPT));
    if status != StatusCode::SWITCHING_PROTOCOLS
        || proof.is_none_or(|proof| *proof != derive_accept_key(key.as_bytes()))
    {
        return Err(lost(format!("the socket to Slack was refused ({status})")));
    }
    let stream = response.upgrade().await.map_err(failed)?;
    Ok(WebSocketStream::from_raw_socket(stream, Role::Client, None).await)
}

fn dismissed(frame: &Value) -> Failure {
    match frame["reason"].as_str().unwrap_or_default() {
        "link_disabled" => Failure::SignedOut(Invalid::new(
            "Socket Mode is switched off for the Slack app",
            "switch it on in the app's settings",
        )),
        "too_many_websockets" => Failure::Unavailable(Invalid::new(
            "the Slack app has too many sockets open",
            "stop the other programs that use it, or give this daemon an app of its own",
        )),
        other => lost(format!("Slack closed the socket ({:?})", shorten(other, 60))),
    }
}

fn broken(error: &(dyn Error + 'static)) -> Failure {
    let cause = std::iter::successors(Some(error), |error| (*error).source()).last();
    lost(format!("the socket to Slack failed ({})", cause.unwrap_or(error)))
}

pub(super) fn lost(what: impl Into<String>) -> Failure {
    let fix = "if this lasts, check the network, and that any proxy lets WebSockets through";
    Failure::NoAnswer(Invalid::new(what, fix))
}
