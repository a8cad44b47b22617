//! The engine's side of the sandbox: its policy, whether it can start, and hosts that it refused.

mod availability;
mod hosts;

use nightdesk_rules::HostPattern;
use nightdesk_workspace::{Host, SandboxPolicy};

pub(crate) use self::availability::{RETRY_INTERVAL, clear_problem, problem, retry};
pub(crate) use self::hosts::{HostRequest, Requester, grant, granted_hosts, report_refusal};
use crate::config::Config;

pub(crate) fn policy<'a>(
    config: &Config,
    runner: &str,
    hosts: impl IntoIterator<Item = &'a HostPattern>,
) -> SandboxPolicy {
    SandboxPolicy {
        sandbox: config.sandbox_of(runner),
        hosts: hosts.into_iter().map(host).collect(),
    }
}

fn host(pattern: &HostPattern) -> Host {
    Host { name: pattern.name.clone(), port: pattern.port }
}
