use std::io::{self, IsTerminal};
use std::process::{self, Stdio};

use nightdesk_mobile_schema::{ConnectTracker, Connected, Settings};
use nightdesk_rules::{Invalid, Tracker, web_url};
use url::{Position, Url};

use super::as_typed;
use super::token::{filled, read_token, unasked};
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::confirm;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Check a GitHub token, keep it, and say whose it is
    ///
    /// A token that is piped in is read. At a terminal it offers the token that `gh` has, and
    /// otherwise asks for one without showing it.
    Github(Github),
    /// Check a GitLab access token, keep it, and say whose it is
    ///
    /// The token needs the scope `read_api`. One that is piped in is read; at a terminal it is
    /// asked for.
    Gitlab {
        /// For a server of your own, like https://git.example/api/v4 [default: the one in the
        /// settings, or gitlab.com]
        #[arg(long, value_name = "URL", value_parser = web_url)]
        api_url: Option<Url>,
        #[command(flatten)]
        token: Token,
    },
    /// Check a Jira token, keep it, and say whose it is
    ///
    /// Jira Cloud takes an API token and --email, and Data Center a personal access token alone.
    /// Without --url, what is not given stays as it is in the settings.
    Jira {
        /// The site, like https://acme.atlassian.net
        #[arg(long, value_parser = web_url)]
        url: Option<Url>,
        /// For Jira Cloud: the address that you sign in with
        #[arg(long)]
        email: Option<String>,
        /// For a Cloud token with scopes: https://api.atlassian.com/ex/jira/CLOUD_ID
        #[arg(long, value_name = "URL", value_parser = web_url)]
        api_url: Option<Url>,
        #[command(flatten)]
        token: Token,
    },
    /// Check a Linear API key, keep it, and say whose it is
    ///
    /// A key that is piped in is read; at a terminal it is asked for.
    Linear {
        /// Another address for Linear's API [default: the one in the settings, or Linear's own]
        #[arg(long, value_name = "URL", value_parser = web_url)]
        api_url: Option<Url>,
        #[command(flatten)]
        token: Token,
    },
}

#[derive(clap::Args)]
pub(super) struct Github {
    /// For GitHub Enterprise, like https://git.example/api/v3 [default: the one in the settings]
    #[arg(long, value_name = "URL", value_parser = web_url)]
    api_url: Option<Url>,
    #[command(flatten)]
    given: Token,
    /// Take the token that `gh` has for this host
    #[arg(long, group = "from")]
    from_gh: bool,
}

// No `Debug`, since it holds a secret.
#[derive(clap::Args)]
pub(super) struct Token {
    /// The token. Other users of this host can see an argument, so prefer the other ways
    #[arg(long, group = "from")]
    token: Option<String>,
    /// Read the token from standard input
    #[arg(long, group = "from")]
    token_stdin: bool,
}

/// The options of all trackers together.
#[derive(Default, PartialEq)]
pub struct Access {
    pub api_url: Option<Url>,
    pub url: Option<Url>,
    pub email: Option<String>,
    pub token_stdin: bool,
    pub from_gh: bool,
}

/// Does what `nightdesk connect TRACKER` does with these options.
pub fn connect(daemon: &Daemon, tracker: Tracker, access: Access) -> Result<Connected> {
    let Access { api_url, url, email, token_stdin, from_gh } = access;
    // Ignoring `--url` would send the token of one's own server to the public one.
    if tracker != Tracker::Jira && (url.is_some() || email.is_some()) {
        let fix = "name a server of your own with `--api-url`";
        return Err(Invalid::new("`--url` and `--email` are for Jira", fix).into());
    }
    if tracker != Tracker::Github && from_gh {
        return Err(Invalid::new("`--from-gh` is for GitHub", "use `--token-stdin`").into());
    }
    let token = Token { token: None, token_stdin };
    let command = match tracker {
        Tracker::Github => Command::Github(Github { api_url, given: token, from_gh }),
        Tracker::Gitlab => Command::Gitlab { api_url, token },
        Tracker::Jira => Command::Jira { url, email, api_url, token },
        Tracker::Linear => Command::Linear { api_url, token },
    };
    command.connect(daemon)
}

impl Command {
    pub fn connect(self, daemon: &Daemon) -> Result<Connected> {
        let request = |token: String, api_url: Option<Url>| {
            let api_url = api_url.map(as_typed);
            filled(&token).map(|token| ConnectTracker { token, api_url, url: None, email: None })
        };
        let (name, request) = match self {
            Self::Github(github) => ("github", request(github.token(daemon)?, github.api_url)?),
            Self::Gitlab { api_url, token } => ("gitlab", request(token.read("GitLab")?, api_url)?),
            Self::Linear { api_url, token } => ("linear", request(token.read("Linear")?, api_url)?),
            Self::Jira { url, email, api_url, token } => {
                let request = request(token.read("Jira")?, api_url)?;
                ("jira", ConnectTracker { url: url.map(as_typed), email, ..request })
            }
        };
        daemon.put(&[&"connections", &name], &request)
    }
}

impl Token {
    fn read(&self, service: &str) -> Result<String, Invalid> {
        self.token.clone().map_or_else(|| read_token(service), Ok)
    }
}

impl Github {
    fn token(&self, daemon: &Daemon) -> Result<String> {
        let is_given = self.given.token.is_some() || self.given.token_stdin;
        if is_given || !(self.from_gh || io::stdin().is_terminal()) {
            return Ok(self.given.read("GitHub")?);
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
