//! APNs, under Apple's own names: the client can be pointed nowhere else. So it works only inside
//! the namespaces of `tests/peers/run`, where those names are loopback.

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Arc, Mutex};

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, Uri, Version};
use axum::routing::post;
use axum::serve::Listener;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::tls::certify;

const HOSTS: [&str; 2] = ["api.push.apple.com", "api.sandbox.push.apple.com"];

pub struct FakeApns {
    /// For `SSL_CERT_FILE`.
    pub authority: String,
    state: Arc<Mutex<Apns>>,
    _runtime: Runtime,
}

#[derive(Default)]
struct Apns {
    requests: Vec<Request>,
    connections: usize,
    refusal: Option<(u16, &'static str)>,
}

#[derive(Clone)]
pub struct Request {
    pub version: Version,
    pub host: String,
    pub device: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl FakeApns {
    pub fn start() -> Self {
        crate::peers::installed("");
        for host in HOSTS {
            assert!((host, 443).to_socket_addrs().unwrap().all(|at| at.ip().is_loopback()));
        }
        let ((authority, acceptor), runtime) = (certify(&HOSTS, &["h2"]), Runtime::new().unwrap());
        let state = Arc::<Mutex<Apns>>::default();
        let socket = runtime.block_on(TcpListener::bind("127.0.0.1:443")).unwrap();
        let app = Router::new().route("/3/device/{token}", post(push)).with_state(state.clone());
        let secure = Secure { socket, acceptor, state: state.clone() };
        runtime.spawn(async { axum::serve(secure, app).await });
        Self { authority, state, _runtime: runtime }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn connections(&self) -> usize {
        self.state.lock().unwrap().connections
    }

    pub fn refuse_next(&self, status: u16, reason: &'static str) {
        self.state.lock().unwrap().refusal = Some((status, reason));
    }
}

async fn push(
    State(state): State<Arc<Mutex<Apns>>>,
    Path(device): Path<String>,
    (version, uri, headers): (Version, Uri, HeaderMap),
    body: String,
) -> Result<(), (StatusCode, Json<Value>)> {
    let mut apns = state.lock().unwrap();
    let too_large = (body.len() > 4096).then_some((413, "PayloadTooLarge"));
    let (host, body) = (uri.host().unwrap().into(), serde_json::from_str(&body).unwrap());
    apns.requests.push(Request { version, host, device, headers, body });
    match apns.refusal.take().or(too_large) {
        Some((status, reason)) => {
            Err((status.try_into().unwrap(), Json(json!({"reason": reason}))))
        }
        None => Ok(()),
    }
}

struct Secure {
    socket: TcpListener,
    acceptor: TlsAcceptor,
    state: Arc<Mutex<Apns>>,
}

impl Listener for Secure {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        let (plain, from) = self.socket.accept().await.unwrap();
        self.state.lock().unwrap().connections += 1;
        (self.acceptor.accept(plain).await.unwrap(), from)
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}
