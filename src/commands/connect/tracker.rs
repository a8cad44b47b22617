use std::io::{self, IsTerminal};
use std::process::{self, Stdio};

use nightdesk_mobile_schema::{ConnectTracker, Settings};
use nightdesk_rules::{Invalid, web_url};
use url::{Position, Url};

use super::token::{filled, read_token, unasked};
use super::{as_typed, draw};
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::{Output, confirm};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Check a GitHub token, keep it, and say whose it is
    ///
    /// A token that is piped in is read. At a terminal it offers the token that `gh` has, and
    /// otherwise asks for one without showing it.
    Github(Github),
}

// No `Debug`, since it holds a secret.
#[derive(clap::Args)]
pub(super) struct Github {
    /// For GitHub Enterprise, like https://git.example/api/v3 [default: the one in the settings]
    #[arg(long, value_name = "URL", value_parser = web_url)]
    api_url: Option<Url>,
    /// The token. Other users of this host can see an argument, so prefer the other ways
    #[arg(long, group = "from")]
    token: Option<String>,
    /// Read the token from standard input
    #[arg(long, group = "from")]
    token_stdin: bool,
    /// Take the token that `gh` has for this host
    #[arg(long, group = "from")]
    from_gh: bool,
}

impl Command {
    pub fn run(self, daemon: &Daemon, out: Output) -> Result {
        match self {
            Self::Github(github) => {
                let token = filled(&github.token(daemon)?)?;
                let request = ConnectTracker { token, api_url: github.api_url.map(as_typed) };
                out.show(&daemon.put(&[&"connections", &"github"], &request)?, draw)
            }
        }
    }
}

impl Github {
    fn token(&self, daemon: &Daemon) -> Result<String> {
        if let Some(token) = &self.token {
            return Ok(token.clone());
        }
        if self.token_stdin || !(self.from_gh || io::stdin().is_terminal()) {
            return Ok(read_token("GitHub")?);
        }
        let host = site_of(&self.api_url_in_force(daemon)?);
        let offer = format!("Use the token that `gh` has for {host}?");
        match token_from_gh(&host) {
            found if self.from_gh => Ok(found?),
            Ok(token) if confirm(&offer).map_err(unasked)? => Ok(token),
            _ => Ok(read_token(&format!("GitHub at {host}"))?),
        }
    }

    /// Where the token will go, so that `gh` is asked for that host's and no other's.
    fn api_url_in_force(&self, daemon: &Daemon) -> Result<Url> {
        if let Some(given) = &self.api_url {
            return Ok(given.clone());
        }
        let Settings { settings, .. } = daemon.get(&[&"settings"])?;
        Ok(web_url(settings["github"]["api_url"].as_str().unwrap_or("https://api.github.com"))?)
    }
}

/// The host as `gh` names it: `api.github.com` serves `github.com`.
fn site_of(api_url: &Url) -> String {
    let host = &api_url[Position::BeforeHost..Position::AfterPort];
    let is_cloud = |site: &&str| *site == "github.com" || site.ends_with(".ghe.com");
    host.strip_prefix("api.").filter(is_cloud).unwrap_or(host).to_owned()
}

fn token_from_gh(host: &str) -> Result<String, Invalid> {
    let mut gh = process::Command::new("gh");
    let output = gh.args(["auth", "token", "--hostname", host]).stdin(Stdio::null()).output();
    let output = output.map_err(|error| {
        Invalid::new(format!("cannot run `gh` ({error})"), "install it, or pipe a token in")
    })?;
    let token = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    if !output.status.success() || token.is_empty() {
        let fix = format!("run `gh auth login --hostname {host}`, or pipe a token in");
        return Err(Invalid::new(format!("`gh` has no token for {host}"), fix));
    }
    Ok(token)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gh_is_asked_for_the_host_that_gets_the_token() {
        for (api_url, site) in [
            ("https://api.github.com", "github.com"),
            ("https://api.acme.ghe.com/", "acme.ghe.com"),
            ("https://git.example:8443/api/v3", "git.example:8443"),
            ("https://api.example/api/v3", "api.example"),
        ] {
            assert_eq!(site_of(&api_url.parse().unwrap()), site);
        }
    }
}
