//! The step that connects a tracker.

use nightdesk_mobile_schema::{Project, Settings, Source, SourceState, Status};
use nightdesk_rules::{InvalidValue, Tracker, suggest, web_url};
use url::Url;

use super::dialog::Dialog;
use crate::commands::arguments::{one_of, tracker_names};
use crate::commands::connect::{self, ConnectOptions};
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::service::start::wait_for;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Options {
    /// Connect this tracker, unless it is already connected and none of the options below is given
    #[arg(long, value_parser = one_of::<String>(tracker_names()))]
    tracker: Option<String>,
    /// The API URL of a self-hosted tracker, as for `nightdesk connect`
    #[arg(long, value_name = "URL", value_parser = web_url, requires = "tracker")]
    api_url: Option<Url>,
    /// For Jira: the site, like https://acme.atlassian.net
    #[arg(long, value_parser = web_url, requires = "tracker")]
    url: Option<Url>,
    /// For Jira Cloud: the email address that you sign in with
    #[arg(long, requires = "tracker")]
    email: Option<String>,
    /// Read the tracker's token from standard input
    #[arg(long, requires = "tracker")]
    token_stdin: bool,
    /// For GitHub: use the token that `gh` has
    #[arg(long, requires = "tracker", conflicts_with = "token_stdin")]
    from_gh: bool,
}

pub(super) fn connect(
    dialog: Dialog,
    daemon: &Daemon,
    options: &Options,
    project: Option<&Project>,
) -> Result<Option<Tracker>> {
    dialog.heading("Tracker")?;
    let remote = project.and_then(|project| project.remote.as_deref()).unwrap_or_default();
    let working = working_trackers(daemon)?;
    let remote_forge: &str = forge_of(remote).into();
    let best_connected =
        working.iter().map(|source| &*source.name).min_by_key(|name| *name != remote_forge);
    let names: Vec<&str> = tracker_names().collect();
    let question = format!("Your ticket tracker ({})", names.join(", "));
    let default = best_connected.or(Some(remote_forge));
    let chosen = dialog.apply_answer(options.tracker.as_deref(), &question, default, |name| {
        let tracker: Tracker = name.to_lowercase().parse().map_err(|_| {
            let fix = suggest(name, names.iter().copied());
            InvalidValue::new(format!("`{name}` is not a tracker"), fix)
        })?;
        let mut connect_options = options.connect_options();
        let is_working = working.iter().any(|source| source.name == tracker.to_string());
        if is_working && connect_options == ConnectOptions::default() {
            dialog.print(format!("Already connected to {tracker}."))?;
            return Ok(tracker);
        }
        ask_for_server(dialog, daemon, tracker, remote, &mut connect_options)?;
        let connected = connect::tracker(daemon, tracker, connect_options)?;
        dialog.draw(|view| connect::draw(view, &connected))?;
        // Wait until the daemon uses the new token, which the dry run needs.
        working_trackers(daemon)?;
        Ok(tracker)
    })?;
    if chosen.is_none() {
        dialog.print_skipped("Run `nightdesk connect` to do this later.")?;
    }
    Ok(chosen)
}

/// Guesses a remote's forge from its URL. A self-hosted server usually has the forge's name in it.
fn forge_of(remote: &str) -> Tracker {
    // The default forge is only the fallback, so look for the names of the other forges.
    let is_named = |tracker: &Tracker| {
        tracker.descriptor().is_forge
            && *tracker != Tracker::default()
            && remote.contains(&tracker.to_string())
    };
    Tracker::all().find(is_named).unwrap_or_default()
}

impl Options {
    fn connect_options(&self) -> ConnectOptions {
        ConnectOptions {
            api_url: self.api_url.clone(),
            url: self.url.clone(),
            email: self.email.clone(),
            token_stdin: self.token_stdin,
            from_gh: self.from_gh,
        }
    }
}

/// Returns the trackers that are not failing, after waiting for any that are still connecting.
fn working_trackers(daemon: &Daemon) -> Result<Vec<Source>> {
    let mut trackers = Vec::new();
    wait_for(|| -> Result<_> {
        trackers = daemon.get::<Status>(&[&"status"])?.sources;
        trackers.retain(|source| {
            source.name.parse::<Tracker>().is_ok() && source.state != SourceState::Failing
        });
        let is_connecting = trackers.iter().any(|source| source.state == SourceState::Connecting);
        Ok(if is_connecting { None } else { Some(()) })
    })?;
    Ok(trackers)
}

/// Asks for the URL of a tracker that may be self-hosted, so that its token goes to the right
/// server.
fn ask_for_server(
    dialog: Dialog,
    daemon: &Daemon,
    tracker: Tracker,
    remote: &str,
    connect_options: &mut ConnectOptions,
) -> Result {
    if !dialog.is_interactive()
        || connect_options.api_url.is_some()
        || connect_options.url.is_some()
    {
        return Ok(());
    }
    let Settings { settings, .. } = daemon.get(&[&"settings"])?;
    let setting = |key: &str| settings[tracker.to_string()][key].as_str();
    let ask_url = |question, default| -> Result<Url> {
        let fix = "enter the URL, or type `skip` to skip the tracker";
        let answer = dialog.ask(question, default)?;
        Ok(web_url(&answer.ok_or_else(|| InvalidValue::new("the server's URL is missing", fix))?)?)
    };
    let public_host = match tracker {
        Tracker::Github => "github.com",
        Tracker::Gitlab => "gitlab.com",
        // Linear cannot be self-hosted.
        Tracker::Linear => return Ok(()),
        Tracker::Jira => {
            connect_options.url =
                Some(ask_url("Your Jira site, like https://acme.atlassian.net", setting("url"))?);
            if connect_options.email.is_none() {
                let question = "For Jira Cloud, the email address that you sign in with";
                connect_options.email = dialog.ask(question, setting("email"))?;
            }
            return Ok(());
        }
    };
    if !remote_has_host(remote, public_host) {
        let default = setting("api_url").or(tracker.descriptor().default_api_url);
        connect_options.api_url = Some(ask_url("The tracker's API URL", default)?);
    }
    Ok(())
}

/// Whether a git remote, written as a URL or in `scp` form, points to `host`.
fn remote_has_host(remote: &str, host: &str) -> bool {
    let after_scheme = remote.split_once("://").map_or(remote, |(_, rest)| rest);
    let authority = after_scheme.split('/').next().unwrap_or_default();
    authority.rsplit('@').next().and_then(|place| place.split(':').next()) == Some(host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forge_is_guessed_from_the_remote() {
        for (remote, forge) in [
            ("git@gitlab.company.example:acme/github-mirror", Tracker::Gitlab),
            ("https://github.com/acme/linear-algebra", Tracker::Github),
            ("", Tracker::Github),
        ] {
            assert_eq!(forge_of(remote), forge, "{remote}");
        }
    }

    #[test]
    fn a_self_hosted_server_is_not_mistaken_for_the_public_service() {
        for remote in
            ["git@gitlab.com:a/b.git", "https://me:t@gitlab.com/a", "ssh://gitlab.com:22/a"]
        {
            assert!(remote_has_host(remote, "gitlab.com"), "{remote}");
        }
        for remote in ["git@gitlab.company.example:a/b", "https://git.example/gitlab.com/a", ""] {
            assert!(!remote_has_host(remote, "gitlab.com"), "{remote}");
        }
    }
}
