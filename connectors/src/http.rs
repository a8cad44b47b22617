//! HTTP to one server, bounded in time and size.

use std::error::Error;
use std::sync::OnceLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use nightdesk_rules::{Duration, Invalid, is_loopback, shorten};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder, StatusCode};
use url::Url;

use crate::secret::Secret;

const CONNECT_TIMEOUT: Duration = Duration::seconds(10);
const ANSWER_TIMEOUT: Duration = Duration::seconds(45);
/// Room for a hundred tickets with the longest bodies that GitHub allows.
const LARGEST_ANSWER_MIB: usize = 32;
const MOST_REDIRECTS: usize = 5;
const LONGEST_QUOTE: usize = 300;

/// A server and its token. Nothing is ever sent to another origin.
pub(crate) struct Server {
    base: Url,
    /// The token, in each form that a server might echo.
    secrets: Vec<Secret>,
    headers: HeaderMap,
    /// Built on first use, because it loads the system's certificates.
    client: OnceLock<Client>,
    most_redirects: usize,
    largest_answer_mib: usize,
}

/// How the `Authorization` header carries a token.
#[derive(Clone, Copy)]
pub(crate) enum Scheme<'a> {
    Bearer,
    Basic { user: &'a str },
    Bare,
}

/// What is kept of an answer's body.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    /// One that is too large is refused.
    All,
    /// One that is too large loses its beginning.
    End,
}

pub(crate) struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Server {
    pub fn new(base: Url, token: Option<Secret>) -> Result<Self, Invalid> {
        Self::with_scheme(base, token, Scheme::Bearer)
    }

    pub fn with_scheme(base: Url, token: Option<Secret>, scheme: Scheme) -> Result<Self, Invalid> {
        if !matches!(base.scheme(), "http" | "https") {
            return Err(Invalid::new(
                "the address is not a web address",
                "start it with `https://`",
            ));
        }
        let has_login = !base.username().is_empty() || base.password().is_some();
        if has_login || base.query().is_some() || base.fragment().is_some() {
            return Err(Invalid::new(
                "the address holds a login, a `?` or a `#`",
                "give only the host and path, and the token apart from them",
            ));
        }
        let (mut headers, mut secrets) = (HeaderMap::new(), Vec::new());
        if let Some(token) = token {
            let (header, as_sent) = authorization(&token, scheme)?;
            headers.insert(AUTHORIZATION, header);
            secrets = vec![as_sent, token];
        }
        let (most_redirects, largest_answer_mib) = (MOST_REDIRECTS, LARGEST_ANSWER_MIB);
        Ok(Self {
            base,
            secrets,
            headers,
            client: OnceLock::new(),
            most_redirects,
            largest_answer_mib,
        })
    }

    /// For an address that a device gave: it may not redirect, nor say much.
    pub fn wary(base: Url) -> Result<Self, Invalid> {
        Ok(Self { most_redirects: 0, largest_answer_mib: 1, ..Self::new(base, None)? })
    }

    /// The address, without a closing slash.
    pub fn address(&self) -> &str {
        self.base.as_str().trim_end_matches('/')
    }

    /// The address with `segments` after its own path, each escaped.
    pub fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    /// Sends one request, to a URL made by [`Self::url`], and reads all of its answer.
    pub async fn send(
        &self,
        request: impl FnOnce(&Client) -> RequestBuilder,
    ) -> Result<Answer, Invalid> {
        self.send_keeping(Keep::All, request).await
    }

    pub async fn send_keeping(
        &self,
        keep: Keep,
        request: impl FnOnce(&Client) -> RequestBuilder,
    ) -> Result<Answer, Invalid> {
        let unreachable = |error| self.unreachable(error);
        let client = self.client().map_err(unreachable)?;
        let mut response = request(client).send().await.map_err(unreachable)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            if body.len() + chunk.len() > self.largest_answer_mib << 20 {
                if keep == Keep::All {
                    return Err(Invalid::new(
                        format!(
                            "{} answered with more than {} MiB",
                            self.address(),
                            self.largest_answer_mib
                        ),
                        "check the address",
                    ));
                }
                body.drain(..body.len() / 2);
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Answer { status: response.status(), headers: response.headers().clone(), body })
    }

    /// The server's own words, made fit for a message: one short line that cannot echo the token.
    pub fn quote(&self, text: &str) -> String {
        let hide = |text: String, secret: &Secret| text.replace(secret.expose(), "[token]");
        let text = self.secrets.iter().fold(text.to_owned(), hide);
        let words = text.split(|c: char| c.is_whitespace() || c.is_control());
        shorten(&words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "), LONGEST_QUOTE)
    }

    fn client(&self) -> reqwest::Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let (origin, most_redirects) = (self.base.origin(), self.most_redirects);
        let mut builder = Client::builder()
            .user_agent(concat!("nightdesk/", env!("CARGO_PKG_VERSION")))
            .default_headers(self.headers.clone())
            .connect_timeout(CONNECT_TIMEOUT.into())
            .timeout(ANSWER_TIMEOUT.into())
            .redirect(Policy::custom(move |attempt| {
                if attempt.url().origin() == origin && attempt.previous().len() <= most_redirects {
                    attempt.follow()
                } else {
                    attempt.stop()
                }
            }));
        if is_loopback(&self.base) {
            builder = builder.no_proxy();
            if self.base.scheme() == "http" {
                builder = builder.tls_certs_only([]);
            }
        }
        let client = builder.build()?;
        Ok(self.client.get_or_init(|| client))
    }

    fn unreachable(&self, error: reqwest::Error) -> Invalid {
        let error = error.without_url();
        let chain = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        let causes: Vec<String> = chain.map(ToString::to_string).collect();
        // The libraries below keep their error types private, so their words have to do.
        let says = |words| causes.iter().any(|cause| cause.contains(words));
        let address = self.address();
        let (what, fix) = if says("UnknownIssuer") || says("No CA certificates") {
            (
                format!(
                    "the certificate of {address} is not from an authority that this host trusts"
                ),
                "add the authority to the system's store, or on Linux name its PEM file in \
                 `SSL_CERT_FILE`, and restart the daemon",
            )
        } else if says("invalid peer certificate") {
            (
                format!("the certificate of {address} is refused"),
                "check the address and this host's clock, or have the certificate replaced",
            )
        } else if says("tunnel error") {
            (
                format!("the proxy does not connect to {address}"),
                "check `HTTPS_PROXY` or `ALL_PROXY` in the daemon's environment, with the login \
                 that the proxy wants, or list the host in `NO_PROXY`",
            )
        } else {
            (format!("no answer from {address}"), "check the network and the address")
        };
        let deepest = self.quote(causes.last().map_or("", String::as_str));
        Invalid::new(format!("{what} ({deepest})"), fix)
    }
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn retry_after(&self) -> Option<Duration> {
        self.header("retry-after")?.parse().ok().map(Duration::seconds)
    }
}

/// Refuses an address to which a token would travel in the clear.
pub(crate) fn check_encrypted(url: &Url) -> Result<(), Invalid> {
    if url.scheme() == "http" && !is_loopback(url) {
        let fix = "start the address with `https://`";
        return Err(Invalid::new("over `http://` the token would travel unencrypted", fix));
    }
    Ok(())
}

/// The header, and the token as it stands there.
fn authorization(token: &Secret, scheme: Scheme) -> Result<(HeaderValue, Secret), Invalid> {
    let token = token.expose();
    let plausible = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
    let (prefix, as_sent) = match scheme {
        Scheme::Bearer => ("Bearer ", token.to_owned()),
        Scheme::Basic { user } => ("Basic ", BASE64_STANDARD.encode(format!("{user}:{token}"))),
        Scheme::Bare => ("", token.to_owned()),
    };
    match HeaderValue::try_from(format!("{prefix}{as_sent}")) {
        Ok(mut value) if plausible => {
            value.set_sensitive(true);
            Ok((value, Secret::new(as_sent)))
        }
        _ => Err(Invalid::new(
            "the token is empty, or holds a space or a character that no token has",
            "copy it again, by itself",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn server(base: &str, token: &str) -> Result<Server, Invalid> {
        Server::new(base.parse().unwrap(), Some(Secret::new(token)))
    }

    #[test]
    fn a_url_keeps_the_path_of_the_address_and_escapes_what_is_added() {
        for base in ["https://git.example/api/v3", "https://git.example/api/v3/"] {
            let url = server(base, "t").unwrap().url(&["repos", "a/b?c"]);
            assert_eq!(url.as_str(), "https://git.example/api/v3/repos/a%2Fb%3Fc");
        }
    }

    #[test]
    fn a_bad_address_or_token_is_refused_without_showing_the_secret() {
        for (base, token) in [
            ("ftp://git.example", "hunter2"),
            ("https://me:hunter2@git.example", "t"),
            ("https://git.example?token=hunter2", "t"),
            ("https://git.example", "Bearer hunter2"),
            ("https://git.example", "hunter2\nX-Other: 1"),
            ("https://git.example", "  "),
        ] {
            let refusal = server(base, token).err().unwrap();
            assert!(!refusal.to_string().contains("hunter2"), "{refusal}");
        }
    }

    #[test]
    fn a_quote_is_one_line_without_the_token() {
        let server = server("https://git.example", "hunter2").unwrap();
        assert_eq!(server.quote("bad\r\n token\u{1b} hunter2"), "bad token [token]");

        let (token, scheme) = (Some(Secret::new("hunter2")), Scheme::Basic { user: "me" });
        let basic = Server::with_scheme(server.base, token, scheme).unwrap();
        assert_eq!(basic.quote("Basic bWU6aHVudGVyMg== hunter2"), "Basic [token] [token]");
    }

    #[test]
    fn loopback_is_told_from_look_alikes() {
        let loopback = |host| is_loopback(&format!("http://{host}/").parse().unwrap());
        assert!(
            ["localhost:80", "127.0.0.2", "[::1]", "[::ffff:127.0.0.1]"].into_iter().all(loopback)
        );
        assert!(!["localhost.example", "127.0.0.1.example", "192.0.2.1"].into_iter().any(loopback));
    }
}
