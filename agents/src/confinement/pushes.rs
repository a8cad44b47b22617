//! Git settings, passed in the environment, under which a push fails.

use std::path::Path;
use std::{fs, io};

use super::repository::GitFolders;
use crate::{Confinement, Environment};

/// No program speaks this protocol, and its name shows in git's error.
const NOWHERE: &str = "url.only-nightdesk-pushes://.pushInsteadOf";
const NETWORK: [&str; 9] = [
    "http://",
    "https://",
    "ssh://",
    "git://",
    "git+ssh://",
    "ssh+git://",
    "ftp://",
    "ftps://",
    "git@",
];
/// Git rewrites no explicit `pushurl`. But only the commands that push read this key, and they
/// stop at a value that they do not know.
const UNREADABLE: &str = "[push]\n\tgpgSign = only-nightdesk-pushes\n";
const NO_PROMPTS: [(&str, &str); 4] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GCM_INTERACTIVE", "never"),
];

/// Pushes between other local repositories, as in a project's tests, still work.
pub(super) fn block(
    confinement: &Confinement,
    folder: &Path,
    environment: &Environment,
    scratch: &Path,
) -> io::Result<Environment> {
    let mut settings = vec![("credential.helper".to_owned(), String::new())];
    // A network URL is covered already, and may hold a password.
    let on_network = |remote: &str| NETWORK.iter().any(|start| remote.starts_with(start));
    let remote = confinement.remote.as_deref().filter(|one| !one.is_empty() && !on_network(one));
    settings.extend(NETWORK.into_iter().chain(remote).map(|start| (NOWHERE.into(), start.into())));

    if let Some(git) = GitFolders::around(confinement.repository.as_deref().unwrap_or(folder)) {
        let file = scratch.join("only-nightdesk-pushes");
        fs::write(&file, UNREADABLE)?;
        let shared = without_wildcards(&git.shared.to_string_lossy());
        for pattern in [format!("{shared}/worktrees/"), shared] {
            let key = format!("includeIf.gitdir:{pattern}.path");
            settings.push((key, file.to_string_lossy().into_owned()));
        }
    }
    Ok(configure(environment.clone(), settings).with(NO_PROMPTS))
}

/// Adds settings after those that the environment already has.
pub(super) fn configure(
    mut environment: Environment,
    settings: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
) -> Environment {
    let given = environment.get("GIT_CONFIG_COUNT").and_then(|count| count.parse::<u16>().ok());
    for (index, (key, value)) in (usize::from(given.unwrap_or(0))..).zip(settings) {
        environment = environment.with([
            (format!("GIT_CONFIG_KEY_{index}"), key.into()),
            (format!("GIT_CONFIG_VALUE_{index}"), value.into()),
            ("GIT_CONFIG_COUNT".into(), (index + 1).to_string()),
        ]);
    }
    environment
}

fn without_wildcards(path: &str) -> String {
    path.replace('\\', r"\\").replace('*', r"\*").replace('?', r"\?").replace('[', r"\[")
}
