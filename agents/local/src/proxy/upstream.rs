//! Connects the daemon to a server: directly, or through the user's own proxy.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use hyper::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::{Certificate, Client, ClientBuilder};
use tokio::net::TcpStream;
use tower_service::Service;

use super::policy::{Target, is_localhost};
use crate::Environment;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Upstream {
    proxies: Matcher,
    /// Certificates that the user has told their agent program to trust.
    extra_certificates: Option<PathBuf>,
}

impl Upstream {
    pub fn new(environment: &Environment) -> Self {
        let variable = |name: &str| {
            let value = environment.get(name).or(environment.get(&name.to_lowercase()));
            value.unwrap_or_default().to_owned()
        };
        let proxies = Matcher::builder()
            .all(variable("ALL_PROXY"))
            .http(variable("HTTP_PROXY"))
            .https(variable("HTTPS_PROXY"))
            .no(variable("NO_PROXY"))
            .build();
        Self { proxies, extra_certificates: environment.get("NODE_EXTRA_CA_CERTS").map(Into::into) }
    }

    /// This machine's own ports are always reached directly.
    pub fn proxy_for(&self, target: &Target, uses_tls: bool) -> Option<Intercept> {
        if is_localhost(&target.name)
            || target.address().is_some_and(|address| address.is_loopback())
        {
            return None;
        }
        self.proxies.intercept(&uri(target, uses_tls).ok()?)
    }

    pub async fn connect(
        &self,
        target: &Target,
        addresses: &[SocketAddr],
    ) -> io::Result<TcpStream> {
        let connecting = async {
            match self.proxy_for(target, true) {
                Some(proxy) => connect_through(&proxy, uri(target, true)?).await,
                None => connect_to_any(addresses).await,
            }
        };
        let stream = tokio::time::timeout(CONNECT_TIMEOUT, connecting).await??;
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    /// A client for plain HTTP that connects only to `addresses`.
    pub fn plain_client(
        &self,
        target: &Target,
        addresses: &[SocketAddr],
    ) -> reqwest::Result<Client> {
        self.builder(target, false)?.resolve_to_addrs(&target.name, addresses).build()
    }

    /// A client for a server that the user's settings name.
    pub fn client(&self, target: &Target, uses_tls: bool) -> reqwest::Result<Client> {
        self.builder(target, uses_tls)?.build()
    }

    fn builder(&self, target: &Target, uses_tls: bool) -> reqwest::Result<ClientBuilder> {
        let mut builder = Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        if let Some(found) = self.proxy_for(target, uses_tls) {
            let mut proxy = reqwest::Proxy::all(found.uri().to_string())?;
            if let Some(login) = found.basic_auth() {
                proxy = proxy.custom_http_auth(login.clone());
            } else if let Some((user, password)) = found.raw_auth() {
                proxy = proxy.basic_auth(user, password);
            }
            builder = builder.proxy(proxy);
        } else if !uses_tls {
            // This avoids loading the system's certificates.
            return Ok(builder.tls_certs_only([]));
        }
        match self.extra_certificates.as_ref().and_then(|file| std::fs::read(file).ok()) {
            Some(bundle) => Ok(builder.tls_certs_merge(Certificate::from_pem_bundle(&bundle)?)),
            None => Ok(builder),
        }
    }
}

fn uri(target: &Target, uses_tls: bool) -> io::Result<Uri> {
    let scheme = if uses_tls { "https" } else { "http" };
    format!("{scheme}://{}:{}", target.name, target.port).parse().map_err(io::Error::other)
}

/// Starts the attempts at short intervals, so that a broken IPv6 route does not use up the timeout.
async fn connect_to_any(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    const HEAD_START: Duration = Duration::from_millis(250);
    let mut attempts = tokio::task::JoinSet::new();
    for (position, address) in (0..).zip(addresses.to_vec()) {
        attempts.spawn(async move {
            tokio::time::sleep(HEAD_START * position).await;
            TcpStream::connect(address).await
        });
    }
    let mut last_error = io::ErrorKind::NotFound.into();
    while let Some(attempt) = attempts.join_next().await {
        match attempt? {
            Ok(stream) => return Ok(stream),
            Err(error) => last_error = error,
        }
    }
    Err(last_error)
}

async fn connect_through(proxy: &Intercept, server: Uri) -> io::Result<TcpStream> {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    let stream = match proxy.uri().scheme_str() {
        Some("http") => {
            let mut tunnel = Tunnel::new(proxy.uri().clone(), connector);
            if let Some(login) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(login.clone());
            }
            tunnel.call(server).await.map_err(io::Error::other)?
        }
        Some("socks5" | "socks5h") => {
            let mut socks = SocksV5::new(proxy.uri().clone(), connector);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.to_owned(), password.to_owned());
            }
            socks.call(server).await.map_err(io::Error::other)?
        }
        _ => return Err(io::Error::other("your proxy's address must be http:// or socks5://")),
    };
    Ok(stream.into_inner())
}
