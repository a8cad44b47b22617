use std::io::{self, IsTerminal};
use std::process::{self, Stdio};

use nightdesk_engine::files::read_text;
use nightdesk_mobile_schema::{ConnectNtfy, ConnectTracker, Connected, Settings};
use nightdesk_rules::{Invalid, web_url};
use url::{Position, Url};

use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::{Output, View, ask_secret, confirm};

/// Connect GitHub for tickets, or ntfy for pushes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nightdesk connect github
  nightdesk connect github --api-url https://git.example/api/v3 < token.txt
  nightdesk connect ntfy --url https://ntfy.example --topic desk")]
pub struct Command {
    #[command(subcommand)]
    service: Service,
}

#[derive(clap::Subcommand)]
enum Service {
    /// Check a GitHub token, keep it, and say whose it is
    ///
    /// A token that is piped in is read. At a terminal it offers the token that `gh` has, and
    /// otherwise asks for one without showing it.
    Github(Github),
    /// Send a test message through ntfy, and push there from now on
    Ntfy {
        /// The ntfy server
        #[arg(long, value_parser = web_url)]
        url: Url,
        /// The topic that your phone subscribes to
        #[arg(long)]
        topic: String,
        /// Read an access token from standard input
        #[arg(long)]
        token_stdin: bool,
    },
}

// No `Debug`, since it holds a secret.
#[derive(clap::Args)]
struct Github {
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
    pub fn run(self, out: Output) -> Result {
        let daemon = Daemon::find()?;
        match self.service {
            Service::Github(github) => {
                let token = filled(&github.token(&daemon)?)?;
                let request = ConnectTracker { token, api_url: github.api_url.map(as_typed) };
                out.show(&daemon.put(&[&"connections", &"github"], &request)?, draw)
            }
            Service::Ntfy { url, topic, token_stdin } => {
                let token = token_stdin.then(|| filled(&read_token("ntfy")?)).transpose()?;
                let request = ConnectNtfy { url: as_typed(url), topic, token };
                out.show(&daemon.put(&[&"connections", &"ntfy"], &request)?, |view, connected| {
                    draw(view, connected);
                    view.hint(format!("A test message went to the topic `{}`.", request.topic));
                })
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

fn read_token(service: &str) -> Result<String, Invalid> {
    if io::stdin().is_terminal() {
        return ask_secret(&format!("Token for {service} (not shown)")).map_err(unasked);
    }
    read_text(Ok(io::stdin()), 1).map_err(|e| {
        Invalid::new(format!("standard input: {}", e.message), "pipe only the token in")
    })
}

fn unasked(error: io::Error) -> Invalid {
    Invalid::new(format!("cannot ask at this terminal ({error})"), "pipe the token in")
}

fn filled(token: &str) -> Result<String, Invalid> {
    match token.trim() {
        "" => Err(Invalid::new("the token is empty", "pipe one in, or run this at a terminal")),
        token => Ok(token.to_owned()),
    }
}

fn as_typed(url: Url) -> String {
    url.as_str().trim_end_matches('/').to_owned()
}

fn draw(view: &mut View, connected: &Connected) {
    let login = connected.login.as_ref().map(|login| format!(" as {login}")).unwrap_or_default();
    view.line(format!("Connected to {}{login}.", connected.name));
    if let Some(place) = &connected.token_kept_in {
        view.line(format!("The token is kept in {place}."));
    }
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
