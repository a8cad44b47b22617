//! What a turn or a command may reach, and what it was refused.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sandbox {
    /// Work can change only its workspace, and has no network but the daemon's proxy.
    #[default]
    System,
    /// Work runs as the user, with all the user's rights.
    None,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SandboxPolicy {
    pub sandbox: Sandbox,
    /// What the proxy lets through. An agent also reaches its model and its MCP servers.
    pub hosts: Vec<Host>,
}

/// A host, or a pattern of hosts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Host {
    /// A lower-case name, `*.example.org`, `*`, or an IP address. IPv6 is in brackets.
    pub name: String,
    /// `None` stands for any port.
    pub port: Option<u16>,
}

impl Host {
    /// Any host that has a public address.
    pub fn any_public() -> Self {
        Self { name: "*".to_owned(), port: None }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) => write!(f, "{}:{port}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// A connection that the proxy refused.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Refusal {
    /// The narrowest entry of `hosts` that describes the connection.
    pub host: Host,
    pub cause: RefusalCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RefusalCause {
    NotListed,
    /// The host is in a private network, or is an address of this machine.
    LocalAddress,
    /// A name that leads to this machine's loopback or to a link-local address.
    NameOfLocalAddress,
    /// The daemon holds the key for this model API, so it is reached only with that key.
    ModelApi,
}

impl Refusal {
    /// Whether adding `host` to the policy would let the connection through.
    pub fn can_be_allowed(&self) -> bool {
        match self.cause {
            RefusalCause::NotListed | RefusalCause::LocalAddress => true,
            RefusalCause::NameOfLocalAddress | RefusalCause::ModelApi => false,
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self.cause {
            RefusalCause::NotListed => "it is not in `hosts`",
            RefusalCause::LocalAddress => {
                "it has a local address, and is not in `hosts` with its port"
            }
            RefusalCause::NameOfLocalAddress => {
                "the name leads to a loopback or link-local address, which must be used directly"
            }
            RefusalCause::ModelApi => "the model's API is reached only with the runner's own key",
        };
        write!(f, "the sandbox refused a connection to {}: {why}", self.host)
    }
}
