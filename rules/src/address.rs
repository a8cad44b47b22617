//! Web addresses.

use url::{Host, Url};

use crate::problem::{Invalid, shorten};

/// Reads an http or https URL, the only kinds that are safe to put behind a tap.
pub fn web_url(text: &str) -> Result<Url, Invalid> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| {
        let message = format!("`{}` is not a web address", shorten(text, 60));
        Invalid::new(message, "start it with `https://` or `http://`")
    })
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}
