//! Maps a git remote to a GitHub repository.

use url::Url;

use crate::trackers::remote::{Remote, is_name};

pub(super) fn repository_on(api_url: &Url, remote: &str) -> Option<String> {
    let Remote { host, path } = Remote::parse(remote)?;
    let api_host = api_url.host_str()?;
    // `api.github.com` serves `github.com`, and `api.acme.ghe.com` serves `acme.ghe.com`.
    let site = match api_host.strip_prefix("api.") {
        Some(site) if api_url.path() == "/" => site,
        _ => api_host,
    };
    let on_site = matches!(host.strip_suffix(site), Some("" | "www." | "ssh."));
    if on_site && is_repository(&path) { Some(path) } else { None }
}

/// Whether `text` has the form `owner/name`, and is therefore safe to put in a query.
pub(super) fn is_repository(text: &str) -> bool {
    text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    const DOT_COM: &str = "https://api.github.com";

    fn repository(api_url: &str, remote: &str) -> Option<String> {
        repository_on(&api_url.parse().unwrap(), remote)
    }

    #[test]
    fn every_remote_format_maps_to_the_repository() {
        for (api_url, remote) in [
            (DOT_COM, "https://github.com/acme/app"),
            (DOT_COM, "https://me:token@www.github.com/acme/app.git/\n"),
            (DOT_COM, "git@GitHub.com:acme/app.git"),
            (DOT_COM, "github.com:/acme/app"),
            (DOT_COM, "ssh://git@ssh.github.com:443/acme/app.git"),
            ("https://api.acme.ghe.com", "acme@acme.ghe.com:acme/app.git"),
            ("https://git.example:8443/api/v3", "ssh://git@git.example:2222/acme/app.git"),
            ("https://api.example/api/v3", "https://api.example/acme/app.git"),
        ] {
            assert_eq!(repository(api_url, remote).as_deref(), Some("acme/app"), "{remote}");
        }
    }

    #[test]
    fn other_hosts_and_invalid_paths_map_to_no_repository() {
        for remote in [
            "https://gitlab.com/acme/app.git",
            "https://notgithub.com/acme/app",
            "https://github.com.example/acme/app",
            "https://github.com@git.example/acme/app",
            "https://github.com/acme",
            "https://github.com/acme/app/tree/main",
            "git@github.com:acme/app is:closed",
            "./github.com:acme/app",
            "/srv/git/app.git",
            "",
        ] {
            assert_eq!(repository(DOT_COM, remote), None, "{remote}");
        }
    }
}
