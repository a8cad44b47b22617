//! From the text of `config.toml` to settings that are whole and checked.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use nightdesk_connectors::push::ntfy::Ntfy;
use nightdesk_local::Checkout;
use nightdesk_rules::{
    Conditions, DEFAULT_RUNNER, HookName, Invalid, Problem, Problems, ProjectName, Shape, Syntax,
    limits, shorten,
};
use serde::Deserialize;
use serde_json::Value;

use super::services::SHORTEST_POLL;
use super::{Config, JiraSettings, RepositoryFile, Runner, TRACKERS};
use crate::error::check_length;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {path}: {source}")]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("{path} has problems:\n{problems}")]
    Invalid { path: PathBuf, problems: Problems },
}

pub(crate) const BLANK: io::ErrorKind = io::ErrorKind::UnexpectedEof;

/// Refuses a [`BLANK`] file: a save that failed leaves one, and the defaults would lift every limit.
pub(crate) fn read_settings(path: &Path) -> io::Result<String> {
    let text = std::fs::read_to_string(path)?;
    if text.trim_start_matches('\u{feff}').trim().is_empty() {
        return Err(io::Error::new(BLANK, "it is empty: for the defaults, leave a comment in it"));
    }
    Ok(text)
}

impl Config {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let text = read_settings(path)
            .map_err(|source| ConfigError::Unreadable { path: path.to_owned(), source })?;
        Self::parse(&super::migrated(&text).unwrap_or(text), path)
            .map_err(|problems| ConfigError::Invalid { path: path.to_owned(), problems })
    }

    /// Reads `text` as the file at `path`. It blocks while git is asked for projects' remotes.
    pub(crate) fn parse(text: &str, path: &Path) -> Result<Self, Problems> {
        let mut document = Syntax::Toml.parse(text)?;
        let mut problems = Shape::of::<Self>().check(&mut document);
        problems.extend(check_names(&document));
        if !problems.is_empty() {
            return Err(Problems(problems));
        }
        let mut config = Self::deserialize(&document)
            .map_err(|error| Problem::new("", error.to_string(), "see docs/settings.md"))?;
        config.check_services()?;

        config.runners.entry(DEFAULT_RUNNER.to_owned()).or_default();
        config.runners.values_mut().for_each(Runner::expand_home);
        config.check_sections()?;
        let file = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        for project in config.projects.values_mut() {
            project.path = file.with_file_name("").join(with_home(&project.path));
            project.readable.iter_mut().for_each(|path| *path = with_home(path));
            let origin = || Checkout::inspect(&project.path).ok()?.origin;
            project.remote = project.remote.take().or_else(origin).filter(|url| !url.is_empty());
            project.own = RepositoryFile::read(&project.path);
        }
        Ok(config)
    }

    fn check_sections(&self) -> Result<(), Problems> {
        let projects =
            self.projects.iter().map(|(name, one)| (format!("projects.{name}"), one.problems()));
        let runners =
            self.runners.iter().map(|(name, one)| (format!("runners.{name}"), one.problems()));
        let problems = projects
            .chain(runners)
            .flat_map(|(at, problems)| problems.into_iter().map(move |one| one.within(&at)));
        let commands = self.projects.iter().flat_map(|(project, one)| {
            one.commands.keys().map(move |name| (format!("projects.{project}.commands"), name))
        });
        let names = self.runners.keys().map(|name| ("runners".to_owned(), name)).chain(commands);
        let too_long = names.filter_map(|(at, name)| {
            let checked = check_length(&shorten(name, 20), Some(name), limits::NAME_CHARS);
            checked.err().map(|invalid| invalid.at(&at))
        });
        let problems: Vec<_> = problems.chain(too_long).collect();
        if problems.is_empty() { Ok(()) } else { Err(Problems(problems)) }
    }

    fn check_services(&self) -> Result<(), Problems> {
        let mut problems = Vec::new();
        let too_often = TRACKERS.into_iter().find(|&tracker| {
            self.tracker_section(tracker).is_some()
                && self.poll_interval(tracker) != self.poll_interval
        });
        if let Some(tracker) = too_often {
            let message = format!("{} would poll {tracker} too often", self.poll_interval);
            problems.push(Problem::new(
                "poll_interval",
                message,
                format!("use {SHORTEST_POLL} or more"),
            ));
        }
        let needs_site = |jira: &JiraSettings| jira.api_url.is_some() || jira.token_env.is_some();
        if self.jira.as_ref().is_some_and(|jira| jira.url.is_none() && needs_site(jira)) {
            let fix = "add your site, like `https://acme.atlassian.net`";
            problems.push(Problem::new("jira.url", "it is missing", fix));
        }
        if let Some(ntfy) = &self.ntfy {
            let sender = Ntfy::new(ntfy.url.clone(), &ntfy.topic, None);
            problems.extend(sender.err().map(|invalid| invalid.at("ntfy")));
        }
        if problems.is_empty() { Ok(()) } else { Err(Problems(problems)) }
    }
}

fn check_names(document: &Value) -> Vec<Problem> {
    let mut problems = Vec::new();
    if document["listen"].as_str().is_some_and(|address| address.parse::<SocketAddr>().is_err()) {
        let fix = "write it like `127.0.0.1:7733`";
        problems.push(Problem::new("listen", "it is not an IP address with a port", fix));
    }
    for name in document["projects"].as_object().into_iter().flat_map(|projects| projects.keys()) {
        let invalid = match name.parse::<ProjectName>() {
            Ok(name) if name.is_auto() => Invalid::new("`auto` is reserved", "choose another name"),
            Ok(_) => continue,
            Err(invalid) => invalid,
        };
        problems.push(invalid.at(format!("projects.{name}")));
    }
    for name in document["hooks"].as_object().into_iter().flat_map(|hooks| hooks.keys()) {
        problems.extend(name.parse::<HookName>().err().map(|e| e.at(format!("hooks.{name}"))));
    }
    for (name, project) in document["projects"].as_object().into_iter().flatten() {
        let written = project.get("match").filter(|written| written.is_object());
        problems.extend(
            written.into_iter().flat_map(|written| {
                Conditions::problems(written, &format!("projects.{name}.match"))
            }),
        );
    }
    problems
}

/// Expands a leading `~`.
pub(crate) fn with_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}
