//! Detects changes to a project's CI definitions. CI runs those files with access to its secrets.

use std::collections::BTreeMap;

use nightdesk_workspace::CommitId;

use super::{GitError, Repository};

/// The path prefixes of CI definitions, relative to the repository's top folder.
const CI_PATH_PREFIXES: &str = "
    .appveyor.y .buildkite/ .circleci/ .cirrus. .drone. .forgejo/ .gitea/ .github/actions/
    .github/workflows/ .gitlab-ci .gitlab/ .semaphore/ .teamcity/ .tekton/ .travis.y .woodpecker
    appveyor.y azure-pipelines bitbucket-pipelines.y buildspec.y cloudbuild.";
/// The path suffixes of CI definitions that can be in any folder.
const CI_PATH_SUFFIXES: [&str; 4] =
    ["jenkinsfile", ".gitlab-ci.yml", "/action.yml", "/action.yaml"];
/// Replacing one of these folders with a symlink would load definitions from elsewhere.
const CI_FOLDERS: [&str; 3] = [".github", ".github/actions", ".github/workflows"];

#[derive(Clone, Debug, Default)]
pub struct CiChanges {
    /// Each path, with the id of its new content.
    pub files: BTreeMap<String, String>,
    pub diff: String,
}

impl Repository {
    /// The CI definitions of `head` that differ from those of every commit in `on_remote`. The
    /// diff is against the first of these.
    pub(super) async fn ci_changes(
        &self,
        on_remote: &[&CommitId],
        head: &CommitId,
    ) -> Result<CiChanges, GitError> {
        let entries = self.entries_new_in(on_remote, head).await?.into_iter();
        let files: BTreeMap<_, _> = entries
            .filter(|entry| is_ci_definition(&entry.path))
            .map(|entry| (entry.path, entry.object))
            .collect();
        let Some(base) = on_remote.first() else { return Ok(CiChanges::default()) };
        if files.is_empty() {
            return Ok(CiChanges::default());
        }
        let paths: Vec<String> = files.keys().map(|path| format!(":(literal){path}")).collect();
        let mut arguments = vec!["diff-tree", "-r", "--patch", "--text", base, head, "--"];
        arguments.extend(paths.iter().map(String::as_str));
        Ok(CiChanges { diff: self.git.run(&arguments).await?, files })
    }

    /// The entries in which `head` differs from every one of `others`.
    pub(super) async fn entries_new_in(
        &self,
        others: &[&CommitId],
        head: &CommitId,
    ) -> Result<Vec<TreeEntry>, GitError> {
        let Some((first, rest)) = others.split_first() else { return Ok(Vec::new()) };
        let mut entries = Vec::new();
        // Each entry is `:OLD_MODE NEW_MODE OLD_OBJECT NEW_OBJECT STATUS`, and then its path.
        for pair in self.compare(&["--raw", "--no-abbrev"], first, head).await?.chunks(2) {
            if let [metadata, path] = pair
                && let [_, mode, _, object, _] = metadata.split(' ').collect::<Vec<_>>()[..]
            {
                let is_submodule = mode == "160000";
                entries.push(TreeEntry { path: path.clone(), object: object.into(), is_submodule });
            }
        }
        for other in rest {
            let differing = self.differing_paths(other, head).await?;
            entries.retain(|entry| differing.contains(&entry.path));
        }
        Ok(entries)
    }
}

pub(super) struct TreeEntry {
    pub path: String,
    /// All zeros for a file that was deleted.
    pub object: String,
    pub is_submodule: bool,
}

fn is_ci_definition(path: &str) -> bool {
    let path = path.to_lowercase();
    CI_PATH_PREFIXES.split_whitespace().any(|start| path.starts_with(start))
        || CI_PATH_SUFFIXES.iter().any(|end| format!("/{path}").ends_with(end))
        || CI_FOLDERS.contains(&&*path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ci_definitions_are_recognized() {
        for path in [".github/workflows/a.yml", ".GitLab-CI.yml", "ci/Jenkinsfile", "action.yml"] {
            assert!(is_ci_definition(path), "{path}");
        }
        for path in [".github/CODEOWNERS", "docs/.github/workflows/a.yml", "transaction.yml"] {
            assert!(!is_ci_definition(path), "{path}");
        }
    }
}
