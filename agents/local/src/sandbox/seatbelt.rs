//! The sandbox on macOS: a Seatbelt profile, which `sandbox-exec` applies.
#![cfg_attr(target_os = "linux", expect(dead_code, reason = "Linux tests only the profile"))]

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use super::Sandbox;
use super::files::Access;
use crate::Environment;

/// The prefix of errors from `sandbox-exec`.
pub(super) const ERROR_PREFIX: &str = "sandbox-exec: ";

/// The last matching rule wins.
const BASE_PROFILE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem pseudo-tty file-map-executable)
(allow process-info* signal (target same-sandbox))
(allow file-read-metadata)
(allow file-read* (literal "/"))
(allow file-read* file-write-data file-ioctl
  (regex #"^/dev/(null|zero|u?random|tty|ptmx|dtracehelper|fd(/.*)?)$"))
(allow file-read* file-write* file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow ipc-posix-shm-read* (ipc-posix-name-prefix "apple."))
(allow mach-lookup
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.trustd.agent"))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;
const KEYCHAIN: &str = "(allow mach-lookup (global-name \"com.apple.SecurityServer\"))\n";
const TERMINAL: &str = "(allow file-read* file-write* file-ioctl (regex #\"^/dev/ttys[0-9]+$\"))\n";

/// macOS has no worker.
pub fn run_worker(_: &[OsString]) -> ExitCode {
    ExitCode::FAILURE
}

/// The program, arguments and environment that run `command` in the sandbox.
pub(super) fn command(
    sandbox: &Sandbox,
    command: Vec<OsString>,
    _folder: &Path,
) -> io::Result<(PathBuf, Vec<OsString>, Environment)> {
    let temporary = sandbox.scratch.path().canonicalize()?.join("tmp");
    std::fs::create_dir(&temporary)?;
    let mut rules = sandbox.files.rules();
    rules.push((temporary.clone(), Access::Write));
    // Loopback is shared with the host, and a test must be able to reach its own server. So only
    // the ports that are already in use are blocked.
    let mut blocked_ports = listening_ports()?;
    blocked_ports.retain(|port| !sandbox.proxy.ports().contains(port));

    let mut profile = profile(&rules, &blocked_ports);
    if sandbox.uses_keychain {
        profile += KEYCHAIN;
    }
    if sandbox.is_interactive {
        profile += TERMINAL;
    }
    let arguments = ["-p".into(), profile.into(), "--".into()].into_iter().chain(command).collect();
    let variables = ["TMPDIR", "CLAUDE_CODE_TMPDIR"].map(|name| (name, &temporary));
    Ok(("/usr/bin/sandbox-exec".into(), arguments, sandbox.environment.clone().with(variables)))
}

/// What the user can do about a sandbox that does not start.
pub(super) fn fix() -> String {
    "Seatbelt cannot be nested, so start the daemon outside any sandbox, with `nightdesk service \
     install`"
        .to_owned()
}

fn profile(rules: &[(PathBuf, Access)], blocked_ports: &BTreeSet<u16>) -> String {
    let mut profile = BASE_PROFILE.to_owned();
    for port in blocked_ports {
        profile += &format!("(deny network-outbound (remote ip \"localhost:{port}\"))\n");
    }
    for (path, access) in rules {
        let path = path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
        let subpath = format!("(subpath \"{path}\")");
        profile += &match access {
            Access::Read => format!("(allow file-read* {subpath})\n(deny file-write* {subpath})\n"),
            Access::Write => {
                format!("(allow file-read* file-write* network-bind network-outbound {subpath})\n")
            }
            Access::Hidden => {
                format!("(deny file-read-data file-write* network-outbound {subpath})\n")
            }
        };
    }
    profile
}

fn listening_ports() -> io::Result<BTreeSet<u16>> {
    let output = Command::new("/usr/sbin/netstat").arg("-an").env_clear().output()?;
    if !output.status.success() {
        return Err(io::Error::other("`netstat` could not list the ports in use"));
    }
    Ok(ports_in(&String::from_utf8_lossy(&output.stdout)))
}

/// Reads lines like `tcp4 0 0 127.0.0.1.7733 *.* LISTEN`. A server has no remote address.
fn ports_in(listing: &str) -> BTreeSet<u16> {
    let port = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, local, "*.*", ..] => local.rsplit('.').next()?.parse().ok(),
        _ => None,
    };
    listing.lines().filter_map(port).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listening_ports_are_blocked_and_paths_are_escaped() {
        let listing = "Proto Recv-Q Send-Q Local Foreign (state)\n\
                       tcp4 0 0 127.0.0.1.7733 *.* LISTEN\n\
                       tcp4 0 0 127.0.0.1.50000 127.0.0.1.7733 ESTABLISHED\n\
                       udp6 0 0 *.5353 *.*";
        let rules = [(r#"/a") (allow default) \"#.into(), Access::Hidden)];
        let expected = r#"(deny network-outbound (remote ip "localhost:5353"))
(deny network-outbound (remote ip "localhost:7733"))
(deny file-read-data file-write* network-outbound (subpath "/a\") (allow default) \\"))
"#;
        assert_eq!(profile(&rules, &ports_in(listing)).strip_prefix(BASE_PROFILE), Some(expected));
    }
}
