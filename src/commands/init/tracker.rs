//! The step that connects a tracker.

use nightdesk_mobile_schema::{Project, Settings, Source, SourceState, Status};
use nightdesk_rules::{Invalid, Tracker, suggest, web_url};
use url::Url;

use super::dialog::Dialog;
use crate::commands::arguments::{TRACKERS, one_of};
use crate::commands::connect::{self, Access};
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::service::start::wait_for;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Options {
    /// Connect this tracker, unless it is connected and no option below is given
    #[arg(long, value_parser = one_of::<String>(TRACKERS))]
    tracker: Option<String>,
    /// Its API, on a server of your own, as for `nightdesk connect`
    #[arg(long, value_name = "URL", value_parser = web_url, requires = "tracker")]
    api_url: Option<Url>,
    /// For Jira: the site, like https://acme.atlassian.net
    #[arg(long, value_parser = web_url, requires = "tracker")]
    url: Option<Url>,
    /// For Jira Cloud: the address that you sign in with
    #[arg(long, requires = "tracker")]
    email: Option<String>,
    /// Read its token from standard input
    #[arg(long, requires = "tracker")]
    token_stdin: bool,
    /// For GitHub: take the token that `gh` has
    #[arg(long, requires = "tracker", conflicts_with = "token_stdin")]
    from_gh: bool,
}

pub(super) fn connect(
    dialog: Dialog,
    daemon: &Daemon,
    given: &Options,
    project: Option<&Project>,
) -> Result<Option<Tracker>> {
    dialog.heading("Tracker")?;
    let remote = project.and_then(|project| project.remote.as_deref()).unwrap_or_default();
    let working = working_trackers(daemon)?;
    let on_remote = if remote.contains("gitlab") { "gitlab" } else { "github" };
    let likeliest =
        working.iter().map(|source| &*source.name).min_by_key(|name| *name != on_remote);
    let question = format!("Where your tickets are ({})", TRACKERS.join(", "));
    let default = likeliest.or(Some(on_remote));
    let chosen = dialog.settle(given.tracker.as_deref(), &question, default, |name| {
        let tracker: Tracker = name.to_lowercase().parse().map_err(|_| {
            let fix = suggest(name, TRACKERS.iter().copied());
            Invalid::new(format!("`{name}` is not a tracker"), fix)
        })?;
        let mut access = given.access();
        let is_working = working.iter().any(|source| source.name == tracker.to_string());
        if is_working && access == Access::default() {
            dialog.say(format!("It is connected to {tracker} already."))?;
            return Ok(tracker);
        }
        ask_where(dialog, daemon, tracker, remote, &mut access)?;
        let connected = connect::tracker(daemon, tracker, access)?;
        dialog.draw(|view| connect::draw(view, &connected))?;
        // The dry run needs the daemon to have taken the token up.
        working_trackers(daemon)?;
        Ok(tracker)
    })?;
    if chosen.is_none() {
        dialog.left_out("`nightdesk connect` does this later.")?;
    }
    Ok(chosen)
}

impl Options {
    fn access(&self) -> Access {
        Access {
            api_url: self.api_url.clone(),
            url: self.url.clone(),
            email: self.email.clone(),
            token_stdin: self.token_stdin,
            from_gh: self.from_gh,
        }
    }
}

/// Waits for those whose token is still being tried.
fn working_trackers(daemon: &Daemon) -> Result<Vec<Source>> {
    let mut trackers = Vec::new();
    wait_for(|| -> Result<_> {
        trackers = daemon.get::<Status>(&[&"status"])?.sources;
        trackers.retain(|source| {
            TRACKERS.contains(&&*source.name) && source.state != SourceState::Failing
        });
        Ok(trackers.iter().all(|source| source.state != SourceState::Connecting).then_some(()))
    })?;
    Ok(trackers)
}

/// Asks for the server where it may be the person's own, so that its token goes to no other.
fn ask_where(
    dialog: Dialog,
    daemon: &Daemon,
    tracker: Tracker,
    remote: &str,
    access: &mut Access,
) -> Result {
    if !dialog.is_attended() || access.api_url.is_some() || access.url.is_some() {
        return Ok(());
    }
    let Settings { settings, .. } = daemon.get(&[&"settings"])?;
    let setting = |key: &str| settings[tracker.to_string()][key].as_str();
    let ask_url = |question, default| -> Result<Url> {
        let fix = "give its address, or answer `skip` to leave the tracker out";
        let answer = dialog.ask(question, default)?;
        Ok(web_url(&answer.ok_or_else(|| Invalid::new("the server is not known", fix))?)?)
    };
    let public_api = match tracker {
        Tracker::Github if !is_on(remote, "github.com") => "https://api.github.com",
        Tracker::Gitlab if !is_on(remote, "gitlab.com") => "https://gitlab.com/api/v4",
        Tracker::Jira => {
            access.url =
                Some(ask_url("The site, like https://acme.atlassian.net", setting("url"))?);
            if access.email.is_none() {
                let question = "On Jira Cloud, the address that you sign in with";
                access.email = dialog.ask(question, setting("email"))?;
            }
            return Ok(());
        }
        _ => return Ok(()),
    };
    access.api_url =
        Some(ask_url("The address of its API", setting("api_url").or(Some(public_api)))?);
    Ok(())
}

/// For a remote as a URL or in `scp`'s form.
fn is_on(remote: &str, host: &str) -> bool {
    let after_scheme = remote.split_once("://").map_or(remote, |(_, rest)| rest);
    let authority = after_scheme.split('/').next().unwrap_or_default();
    authority.rsplit('@').next().and_then(|place| place.split(':').next()) == Some(host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_companys_server_is_not_taken_for_the_public_one() {
        for remote in
            ["git@gitlab.com:a/b.git", "https://me:t@gitlab.com/a", "ssh://gitlab.com:22/a"]
        {
            assert!(is_on(remote, "gitlab.com"), "{remote}");
        }
        for remote in ["git@gitlab.company.example:a/b", "https://git.example/gitlab.com/a", ""] {
            assert!(!is_on(remote, "gitlab.com"), "{remote}");
        }
    }
}
