//! Where git keeps a working tree's records, and which of them a commit writes.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::places::{Access, Places};

pub(super) struct GitFolders {
    /// The working tree's `.git`, a folder or a file that points to one.
    pub entry: PathBuf,
    /// Holds this working tree's `HEAD` and index.
    pub own: PathBuf,
    /// Holds the objects, branches, config and hooks.
    pub shared: PathBuf,
}

impl GitFolders {
    pub fn around(folder: &Path) -> Option<Self> {
        let folder = folder.canonicalize().ok()?;
        let top = folder.ancestors().find(|top| top.join(".git").exists())?;
        let entry = top.join(".git");
        let own = match first_line(&entry) {
            Some(line) => top.join(line.strip_prefix("gitdir: ")?),
            None => entry.clone(),
        };
        let shared = own.join(first_line(&own.join("commondir")).unwrap_or_default());
        Some(Self { entry, own: own.canonicalize().ok()?, shared: shared.canonicalize().ok()? })
    }

    /// Lets a linked worktree commit. Whatever can make git run a program, or look for its config
    /// somewhere else, stays read-only: the daemon's git and the person's read it later.
    pub fn open_for_commits(&self, places: &mut Places) -> io::Result<()> {
        let Self { own, shared, .. } = self;
        places.push((shared.clone(), Access::Locks));
        let mut needed: Vec<PathBuf> =
            ["objects", "lfs", "reftable", "rr-cache"].map(|name| shared.join(name)).into();
        if shared.join("refs/heads").is_dir() {
            let family = self.branch_family().unwrap_or_default();
            for branches in ["refs/heads", "logs/refs/heads"] {
                let folder = shared.join(branches).join(&family);
                fs::create_dir_all(&folder)?;
                needed.push(folder);
            }
        }
        needed.push(own.clone());
        // An earlier turn may have left a link where a folder belongs.
        needed.retain(|path| path.canonicalize().is_ok_and(|real| real == *path));
        places.extend(needed.into_iter().map(|path| (path, Access::Write)));

        let own_config = own.join("config.worktree");
        if own_config.symlink_metadata().is_err() {
            fs::File::create_new(&own_config)?;
        }
        let fixed =
            [own_config, own.join("commondir"), own.join("gitdir"), shared.join("objects/info")];
        places.extend(fixed.map(|path| (path, Access::Read)));
        Ok(())
    }

    /// `a` for the branch `a/b`. Git replaces a branch's file, so it needs the folder around it.
    fn branch_family(&self) -> Option<String> {
        let heads = ["rebase-merge/head-name", "rebase-apply/head-name", "HEAD"];
        let head = heads.iter().find_map(|name| first_line(&self.own.join(name)))?;
        let (family, _) = head.split_once("refs/heads/")?.1.split_once('/')?;
        (!family.starts_with('.')).then(|| family.to_owned())
    }
}

fn first_line(file: &Path) -> Option<String> {
    // Reading a pipe in its place would never end.
    let text = file.is_file().then(|| fs::read_to_string(file))?.ok()?;
    text.lines().next().map(String::from)
}
