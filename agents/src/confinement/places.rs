//! What a sandbox may do where. Whatever is not named here is read-only.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::repository::GitFolders;
use crate::process::Launch;
use crate::{Confinement, Environment};

/// Signing keys are hidden, and tidying up needs the whole repository.
pub(super) const GIT_SETTINGS: [(&str, &str); 3] =
    [("commit.gpgSign", "false"), ("gc.auto", "0"), ("maintenance.auto", "false")];

/// Credentials and the sockets that lend them: a variable, the usual folder below `HOME` when it
/// is not set, and names in there.
const CREDENTIALS: [(&str, &str, &str); 4] = [
    (
        "HOME",
        "",
        ".ssh .netrc .git-credentials .git-credential-cache .gcm .gnupg .password-store .1password
         .config/gh .config/glab-cli .docker/run .docker/desktop",
    ),
    ("XDG_CONFIG_HOME", ".config", "gh glab-cli hub git/credentials"),
    ("XDG_CACHE_HOME", ".cache", "git/credential"),
    ("XDG_DATA_HOME", ".local/share", "keyrings kwalletd"),
];
/// Where the daemon's own environment says that more of them are.
const CREDENTIAL_VARIABLES: [&str; 4] =
    ["SSH_AUTH_SOCK", "GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "GNUPGHOME"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
    /// Writable, but empty at first and gone afterwards, where the system can do that.
    Private,
    /// A repository: read-only, but git can take its lock on the packed branches.
    Locks,
    Hidden,
}

/// Real paths that exist. The longer path wins, and of equal ones the later.
pub(super) type Places = Vec<(PathBuf, Access)>;

/// Where an agent program keeps its state.
#[derive(Debug, Default)]
pub(crate) struct AgentFolders {
    pub writable: Vec<PathBuf>,
    /// Names in those folders that stay read-only, separated by white space. A folder's ends in `/`.
    pub settings: &'static str,
    pub private: Vec<PathBuf>,
}

impl AgentFolders {
    pub fn one(folder: Option<PathBuf>, settings: &'static str) -> Self {
        Self { writable: folder.into_iter().collect(), settings, private: Vec::new() }
    }

    /// Only what exists can be protected, so a missing setting is made, empty.
    fn add_to(&self, places: &mut Places) -> io::Result<()> {
        for folder in &self.writable {
            fs::create_dir_all(folder)?;
            places.push((folder.clone(), Access::Write));
            for name in self.settings.split_whitespace() {
                let path = folder.join(name);
                match name {
                    _ if path.symlink_metadata().is_ok() || name == ".claude.json" => {}
                    _ if name.ends_with('/') => fs::create_dir_all(&path)?,
                    _ => fs::write(&path, if name.ends_with(".json") { "{}\n" } else { "" })?,
                }
                places.push((path, Access::Read));
            }
        }
        for folder in &self.private {
            fs::create_dir_all(folder)?;
            places.push((folder.clone(), Access::Private));
        }
        Ok(())
    }
}

impl Confinement {
    /// What no sandbox shows, as far as it exists.
    pub(crate) fn hidden(&self, environment: &Environment) -> Vec<PathBuf> {
        let mut paths = self.closed.clone();
        for (variable, usual, names) in CREDENTIALS {
            let Some(folder) = environment.folder(variable, usual) else { continue };
            paths.extend(names.split_whitespace().map(|name| folder.join(name)));
        }
        let on_macos = "Library/Application Support/glab-cli";
        paths.extend(environment.get("HOME").map(|home| Path::new(home).join(on_macos)));
        paths.extend(CREDENTIAL_VARIABLES.iter().filter_map(std::env::var_os).map(PathBuf::from));
        let mut paths: Vec<_> = paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
        paths.sort();
        paths.dedup_by(|later, earlier| later.starts_with(earlier));
        paths
    }
}

pub(super) fn plan(
    confinement: &Confinement,
    launch: &Launch<'_, OsString>,
    folders: &AgentFolders,
) -> io::Result<Places> {
    let writable = confinement.writable.iter().map(PathBuf::as_path).chain([launch.folder]);
    let mut places: Places = writable.map(|path| (path.to_owned(), Access::Write)).collect();
    folders.add_to(&mut places)?;

    if let Some(git) = GitFolders::around(launch.folder) {
        places.push((git.entry.clone(), Access::Read));
        // A `.git` that leads to some other repository opens nothing.
        let project = confinement.repository.as_deref().and_then(GitFolders::around);
        if git.own != git.shared && project.is_some_and(|project| project.shared == git.shared) {
            git.open_for_commits(&mut places)?;
        }
    }

    let hidden = confinement.hidden(launch.environment);
    let real =
        places.into_iter().filter_map(|(path, access)| Some((path.canonicalize().ok()?, access)));
    let mut places: Places =
        real.filter(|(path, _)| !hidden.iter().any(|top| path.starts_with(top))).collect();
    places.extend(hidden.into_iter().map(|path| (path, Access::Hidden)));
    Ok(places)
}

/// Puts them in the order in which a later one overrides an earlier one.
pub(super) fn widest_first(places: &mut Places) {
    places.sort_by_key(|(path, _)| path.components().count());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_setting_is_made_so_that_it_can_be_protected() {
        let folder = tempfile::tempdir().unwrap();
        let folders = AgentFolders::one(Some(folder.path().into()), ".env settings.json");
        folders.add_to(&mut Places::new()).unwrap();
        let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
        assert_eq!([".env", "settings.json"].map(read), ["", "{}\n"]);
    }
}
