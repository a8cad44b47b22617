//! The HTTP proxy: `CONNECT` tunnels, and plain requests with an absolute URL.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};

use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use nightdesk_workspace::Refusal;
use reqwest::Body;
use tokio::net::TcpStream;

use super::listener::Client;
use super::policy::{HostPolicy, Target, is_localhost, localhost_addresses};
use super::upstream::Upstream;
use super::{bad_gateway, error_response, remove_hop_headers, send};

struct Connection {
    policy: Arc<HostPolicy>,
    upstream: Arc<Upstream>,
    /// Set by a `CONNECT` that was allowed. The tunnel begins once the response has been sent.
    tunnel: Mutex<Option<(OnUpgrade, TcpStream)>>,
}

pub(super) async fn serve(client: Client, policy: Arc<HostPolicy>, upstream: Arc<Upstream>) {
    let connection = Arc::new(Connection { policy, upstream, tunnel: Mutex::default() });
    let service = service_fn(|request| {
        let connection = connection.clone();
        async move { Ok::<_, Infallible>(connection.respond(request).await) }
    });
    let serving = http1::Builder::new().serve_connection(TokioIo::new(client), service);
    serving.with_upgrades().await.ok();

    let tunnel = connection.tunnel.lock().unwrap_or_else(PoisonError::into_inner).take();
    if let Some((upgrade, mut server)) = tunnel
        && let Ok(client) = upgrade.await
    {
        tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut server).await.ok();
    }
}

impl Connection {
    async fn respond(&self, request: Request<Incoming>) -> Response<Body> {
        let uri = request.uri();
        let is_tunnel = request.method() == Method::CONNECT;
        let port = uri.port_u16().unwrap_or(if is_tunnel { 443 } else { 80 });
        let target = uri.host().and_then(|host| Target::parse(host, port));
        let target = match target {
            Some(target) if is_tunnel || uri.scheme_str() == Some("http") => target,
            _ => {
                let message =
                    "this proxy needs CONNECT or an absolute http:// URL, with a valid host";
                return error_response(StatusCode::BAD_REQUEST, message);
            }
        };
        if let Err(refusal) = self.policy.check_name(&target) {
            return self.refuse(&refusal);
        }
        let addresses = match resolve(&target).await {
            Ok(addresses) => addresses,
            // With an upstream proxy, often only that proxy can resolve public names.
            Err(_) if self.upstream.proxy_for(&target, is_tunnel).is_some() => Vec::new(),
            Err(error) => return bad_gateway(&error),
        };
        if let Err(refusal) = self.policy.check_addresses(&target, &addresses) {
            return self.refuse(&refusal);
        }
        if is_tunnel {
            self.open_tunnel(request, &target, &addresses).await
        } else {
            self.forward_request(request, &target, &addresses).await
        }
    }

    fn refuse(&self, refusal: &Refusal) -> Response<Body> {
        self.policy.report(refusal);
        let advice = if refusal.can_be_allowed() { ". Only the user can allow it" } else { "" };
        error_response(StatusCode::FORBIDDEN, format!("{refusal}{advice}"))
    }

    async fn open_tunnel(
        &self,
        request: Request<Incoming>,
        target: &Target,
        addresses: &[SocketAddr],
    ) -> Response<Body> {
        match self.upstream.connect(target, addresses).await {
            Ok(server) => {
                let tunnel = (hyper::upgrade::on(request), server);
                *self.tunnel.lock().unwrap_or_else(PoisonError::into_inner) = Some(tunnel);
                Response::new(Body::default())
            }
            Err(error) => bad_gateway(&error),
        }
    }

    async fn forward_request(
        &self,
        request: Request<Incoming>,
        target: &Target,
        addresses: &[SocketAddr],
    ) -> Response<Body> {
        let (mut head, body) = request.into_parts();
        remove_hop_headers(&mut head.headers);
        let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
        let url = format!("http://{}:{}{path}", target.name, target.port);
        match self.upstream.plain_client(target, addresses) {
            Ok(client) => {
                let request = client.request(head.method, url).headers(head.headers);
                send(request.body(Body::wrap(body))).await
            }
            Err(error) => bad_gateway(&error),
        }
    }
}

async fn resolve(target: &Target) -> std::io::Result<Vec<SocketAddr>> {
    if is_localhost(&target.name) {
        return Ok(localhost_addresses(target.port));
    }
    match target.address() {
        Some(address) => Ok(vec![(address, target.port).into()]),
        None => Ok(tokio::net::lookup_host((&*target.name, target.port)).await?.collect()),
    }
}
