//! The names by which clients may reach the daemon.

use std::net::SocketAddrV4;

use nightdesk_rules::is_loopback;
use url::{Host, Url};

use crate::config::Config;
use crate::engine::Engine;

impl Config {
    /// `public_url` without a closing slash, unless it leads a phone to the phone itself.
    pub(crate) fn phone_address(&self) -> Option<String> {
        let url = self.public_url.as_ref().filter(|url| !is_loopback(url))?;
        Some(url.as_str().trim_end_matches('/').to_owned())
    }

    fn names(&self, url: &Url) -> bool {
        let public = self.public_url.as_ref().and_then(Url::host_str);
        let mut known = self.allowed_hosts.iter().map(String::as_str).chain(public);
        url.host_str().is_some_and(|host| known.any(|known| known.eq_ignore_ascii_case(host)))
    }
}

fn url_of(host: &str) -> Option<Url> {
    Url::parse(&format!("http://{host}")).ok()
}

impl Engine {
    /// Anybody can point a name of their own at this address, and so make their page ours.
    pub fn answers_to(&self, host: &str) -> bool {
        // The usual case, and much quicker to tell than it is to parse a URL.
        host.parse::<SocketAddrV4>().is_ok()
            || url_of(host).is_some_and(|url| match url.host() {
                Some(Host::Domain(name)) => name == "localhost" || self.live().config.names(&url),
                address => address.is_some(),
            })
    }

    /// Whether a page at `origin` is the daemon's own. A proxy may have rewritten `host`.
    pub fn is_own_origin(&self, origin: &str, host: &str) -> bool {
        let is_same =
            origin.split_once("://").is_some_and(|(_, its)| its.eq_ignore_ascii_case(host));
        is_same || Url::parse(origin).is_ok_and(|origin| self.live().config.names(&origin))
    }
}
