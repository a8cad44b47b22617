//! The user's git settings that a worktree gets: those that affect commits and files, but none
//! that contains or fetches a credential.

use std::path::PathBuf;

use crate::{GitError, Repository, without_credentials};

/// The prefixes of the keys that are copied, in lower case as git lists them.
const SHARED_KEY_PREFIXES: &str = "
    apply. author. blame. commit.cleanup committer. core.autocrlf core.checkroundtripencoding
    core.commentchar core.eol core.filemode core.ignorecase core.precomposeunicode core.quotepath
    core.safecrlf core.sparsecheckout core.symlinks core.whitespace diff. filter. format.signoff
    gerrit. i18n. init.defaultbranch lfs.fetchexclude lfs.fetchinclude merge. pull. rebase.
    rerere. trailer. user.email user.name";
/// The keys that are also set globally, for repositories that a project's tests create.
const IDENTITY_KEYS: [&str; 3] = ["user.name", "user.email", "init.defaultbranch"];
const FIXED_SETTINGS: [(&str, &str); 5] = [
    // The keys stay with the user, and the daemon signs what it publishes.
    ("commit.gpgsign", "false"),
    ("tag.gpgsign", "false"),
    // Background maintenance would be killed when the turn ends.
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    // The daemon has already fetched the available files and reported the missing ones.
    ("lfs.skipdownloaderrors", "true"),
];

/// All of a repository's settings, with includes followed. For a repeated key, the last value wins.
pub(super) struct GitSettings(Vec<(String, String)>);

impl GitSettings {
    pub async fn read(repository: &Repository) -> Result<Self, GitError> {
        let listed =
            repository.git.run_nul_separated(&["config", "--list", "-z", "--show-scope"]).await?;
        let mut settings = Vec::new();
        for pair in listed.chunks(2) {
            // The `command` scope has the settings that the daemon passes to its own git.
            if let [scope, entry] = pair
                && scope != "command"
            {
                let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
                settings.push((key.to_owned(), value.to_owned()));
            }
        }
        Ok(Self(settings))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rev().find(|(name, _)| name == key).map(|(_, value)| &**value)
    }

    /// A setting that names a file, with `~` expanded.
    pub fn path(&self, key: &str, repository: &Repository) -> Option<PathBuf> {
        let value = self.get(key)?;
        match value.strip_prefix("~/") {
            Some(rest) => Some(repository.git.user_folder("HOME", "")?.join(rest)),
            None => Some(repository.git.folder.join(value)),
        }
    }

    /// `core.hooksPath`, if it is a folder inside the repository.
    pub fn tracked_hooks_folder(&self) -> Option<&str> {
        self.get("core.hookspath")
            .filter(|path| !path.starts_with(['/', '~']) && !path.starts_with(".."))
    }

    /// The settings of a worktree in which `git fetch` reads from `mirror`.
    pub fn for_worktree(&self, mirror: &str) -> String {
        let is_shared =
            |key: &str| SHARED_KEY_PREFIXES.split_whitespace().any(|start| key.starts_with(start));
        let shared = self.0.iter().filter(|(key, _)| is_shared(key));
        let mut text: String = shared.map(|(key, value)| entry(key, value)).collect();
        text.extend(FIXED_SETTINGS.map(|(key, value)| entry(key, value)));
        if let Some(folder) = self.tracked_hooks_folder() {
            text += &entry("core.hookspath", folder);
        }
        if self.get("remote.origin.promisor").is_some() {
            text += &entry("remote.origin.promisor", "true");
        }

        // The remote's URL is kept because tools read it. `insteadOf` matches by prefix, so the
        // URL must end in `.git`. Otherwise `app` would also match `app-docs`.
        let url = match self.get("remote.origin.url").map(without_credentials) {
            Some(url) => format!("{}.git", url.trim_end_matches('/').trim_end_matches(".git")),
            None => mirror.to_owned(),
        };
        text + &entry("remote.origin.url", &url)
            + &entry("remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
            // This protocol does not exist, so a git push fails with its name in the error.
            + &entry("remote.origin.pushurl", "only-nightdesk-pushes://origin")
            + &entry(&format!("url.{mirror}.insteadof"), &url)
    }

    /// The words of the commands that git runs on files as they are checked out and committed.
    pub fn filter_words(&self) -> Vec<&str> {
        let filters = self.0.iter().filter(|(key, _)| key.starts_with("filter."));
        let words = filters.flat_map(|(_, command)| command.split_whitespace());
        words.map(|word| word.trim_matches(['"', '\''])).collect()
    }

    /// The `.gitconfig` of a sandbox's home.
    pub fn identity(&self) -> String {
        IDENTITY_KEYS.iter().filter_map(|key| Some(entry(key, self.get(key)?))).collect()
    }
}

/// One setting, in the syntax of git's settings files.
pub(super) fn entry(key: &str, value: &str) -> String {
    let escape = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    let (section, name) = key.rsplit_once('.').unwrap_or(("", key));
    let heading = match section.split_once('.') {
        Some((section, subsection)) => format!("{section} \"{}\"", escape(subsection)),
        None => section.to_owned(),
    };
    format!("[{heading}]\n\t{name} = \"{}\"\n", escape(value))
}
