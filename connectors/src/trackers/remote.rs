//! Parses a git remote into a host and a path.

use url::Url;

pub(crate) struct Remote {
    /// In lower case.
    pub host: String,
    /// Like `acme/app`, without `.git`.
    pub path: String,
}

impl Remote {
    /// Returns `None` if the remote is a local path.
    pub fn parse(remote: &str) -> Option<Self> {
        let url = as_url(remote.trim())?;
        let path = url.path().trim_matches('/');
        Some(Self {
            host: url.host_str()?.to_ascii_lowercase(),
            path: path.strip_suffix(".git").unwrap_or(path).to_owned(),
        })
    }
}

/// Whether `name` is a valid segment of a repository path, and therefore safe to put in a query.
pub(crate) fn is_name(name: &str) -> bool {
    name.chars().any(|c| c != '.')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn as_url(remote: &str) -> Option<Url> {
    if remote.contains("://") {
        return remote.parse().ok().filter(|url: &Url| url.scheme() != "file");
    }
    // As in git, `user@host:path` is ssh unless a slash comes before the colon.
    let (host, path) = remote.split_once(':').filter(|(host, _)| !host.contains('/'))?;
    format!("ssh://{host}/{path}").parse().ok()
}
