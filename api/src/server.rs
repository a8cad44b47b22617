//! The daemon as a whole: the engine, and a socket in front of it.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use nightdesk_engine::{Door, Engine, HomeError, Opened, StartError, write_private};
use nightdesk_mobile_schema::DaemonFile;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::auth::Tokens;
use crate::client::ClientFile;

/// How long requests that are under way get to finish.
const LAST_REQUESTS: Duration = Duration::from_secs(3);

pub struct Server {
    pub engine: Engine,
    /// Where a client on this host reaches it.
    pub url: String,
    stop: CancellationToken,
    serving: JoinHandle<()>,
}

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error(
        "cannot listen on {address} ({source}): set another `listen` in config.toml, or pass --listen"
    )]
    Listen { address: SocketAddr, source: io::Error },
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(transparent)]
    Home(#[from] HomeError),
}

impl Server {
    /// Starts the engine only once the address is ours. `daemon.json` appears when all is ready.
    pub async fn start(
        opened: Opened,
        listen: Option<SocketAddr>,
        client: &[ClientFile],
    ) -> Result<Self, ServeError> {
        let home = opened.home().clone();
        std::fs::remove_file(home.daemon_file()).ok();
        let address = listen.unwrap_or(opened.config().listen);
        let bound =
            TcpListener::bind(address).await.and_then(|socket| Ok((socket.local_addr()?, socket)));
        let (mut local, socket) = bound.map_err(|source| ServeError::Listen { address, source })?;
        if local.ip().is_unspecified() {
            local.set_ip(if local.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        let (tokens, url) = (Tokens::of(&home)?, format!("http://{local}"));

        let door = Door {
            url: url.clone(),
            mcp_url: format!("{url}/mcp"),
            adviser_mcp_url: format!("{url}{}", crate::mcp::ADVISER_PATH),
        };
        let engine = opened.start(door).await?;
        let stop = CancellationToken::new();
        let app = crate::routes::router(engine.clone(), tokens, client, stop.clone());
        let serving = tokio::spawn(crate::connections::serve(socket, app, stop.clone()));

        let ready = serde_json::json!(DaemonFile { url: url.clone(), pid: std::process::id() });
        write_private(&home.daemon_file(), &ready.to_string())?;
        Ok(Self { engine, url, stop, serving })
    }

    pub async fn stop(self) {
        std::fs::remove_file(self.engine.home().daemon_file()).ok();
        self.stop.cancel();
        tokio::time::timeout(LAST_REQUESTS, self.serving).await.ok();
        self.engine.stop().await;
    }
}
