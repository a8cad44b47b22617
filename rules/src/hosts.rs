//! The entries of `hosts`: what work in a sandbox may connect to.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use url::Host;

use crate::problem::{Invalid, shorten};

const MAX_CHARS: usize = 260;

/// Like `api.example.com`, `*.example.org`, `localhost:5432` or `*`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostPattern {
    /// In lower case. An IPv6 address is in brackets.
    pub name: String,
    /// `None` stands for any port.
    pub port: Option<u16>,
}

impl FromStr for HostPattern {
    type Err = Invalid;

    fn from_str(written: &str) -> Result<Self, Invalid> {
        let refuse = |why: &str| {
            let message = format!("`{}` is not a host: {why}", shorten(written, 60));
            Invalid::new(
                message,
                "write it like `api.example.com`, `*.example.org` or `localhost:5432`",
            )
        };
        let text = written.trim();
        if text.contains("${") {
            return Err(refuse("`hosts` takes no variables"));
        }
        if text.contains('/') {
            return Err(refuse("it has a scheme or a path"));
        }
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !text.ends_with(']') => {
                let port = port.parse::<u16>().ok().filter(|port| *port > 0);
                (name, Some(port.ok_or_else(|| refuse("its port is not from 1 to 65535"))?))
            }
            _ => (text, None),
        };
        if name == "*" {
            return Ok(Self { name: name.to_owned(), port });
        }
        let (wildcard, plain) = name.strip_prefix("*.").map_or(("", name), |rest| ("*.", rest));
        let is_label = |label: &str| {
            !label.is_empty()
                && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        let host = Host::parse(plain.trim_end_matches('.'));
        let (name, is_address) = match host {
            Ok(Host::Domain(name)) if name.split('.').all(is_label) && name.len() <= MAX_CHARS => {
                (format!("{wildcard}{name}"), name == "localhost")
            }
            Ok(address @ (Host::Ipv4(_) | Host::Ipv6(_))) if wildcard.is_empty() => {
                (address.to_string(), true)
            }
            _ => return Err(refuse("it is neither a name nor an address")),
        };
        if is_address && port.is_none() {
            return Err(refuse("an address needs its port"));
        }
        Ok(Self { name, port })
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) => write!(f, "{}:{port}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

crate::serde_as_text!(HostPattern);

impl JsonSchema for HostPattern {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "HostPattern".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "nightdesk-host"})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_read_as_people_type_it_and_anything_else_names_its_fault() {
        for (written, read) in [
            (" API.Example.com. ", "api.example.com"),
            ("*.bücher.example:443", "*.xn--bcher-kva.example:443"),
            ("[0:0::1]:5432", "[::1]:5432"),
            ("*", "*"),
        ] {
            assert_eq!(written.parse::<HostPattern>().unwrap().to_string(), read);
        }
        for (written, fault) in [
            ("https://example.com", "scheme"),
            ("${host}", "variables"),
            ("localhost", "needs its port"),
            ("10.0.0.5", "needs its port"),
            ("example.com:0", "port"),
            ("a.*.example", "neither"),
            ("", "neither"),
        ] {
            let refused = written.parse::<HostPattern>().unwrap_err();
            assert!(refused.message.contains(fault), "{written}: {refused}");
        }
    }
}
