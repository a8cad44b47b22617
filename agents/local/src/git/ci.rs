//! Changes to the files that define a project's CI, which runs them with its secrets.

use std::collections::BTreeMap;

use nightdesk_workspace::CommitId;

use super::{GitError, Repository};

/// How the paths of CI definitions begin, from the repository's top folder.
const CI_PATHS: &str = "
    .appveyor.y .buildkite/ .circleci/ .cirrus. .drone. .forgejo/ .gitea/ .github/actions/
    .github/workflows/ .gitlab-ci .gitlab/ .semaphore/ .teamcity/ .tekton/ .travis.y .woodpecker
    appveyor.y azure-pipelines bitbucket-pipelines.y buildspec.y cloudbuild.";
/// How the names of others end, in any folder.
const CI_FILES: [&str; 4] = ["jenkinsfile", ".gitlab-ci.yml", "/action.yml", "/action.yaml"];
/// A link in the place of such a folder would bring in definitions from anywhere.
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
        let (Some(base), false) = (on_remote.first(), files.is_empty()) else {
            return Ok(CiChanges::default());
        };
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
        // Each is `:OLD_MODE NEW_MODE OLD_OBJECT NEW_OBJECT STATUS`, and then its path.
        for pair in self.compare(&["--raw", "--no-abbrev"], first, head).await?.chunks(2) {
            if let [facts, path] = pair
                && let [_, mode, _, object, _] = facts.split(' ').collect::<Vec<_>>()[..]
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
    CI_PATHS.split_whitespace().any(|start| path.starts_with(start))
        || CI_FILES.iter().any(|end| format!("/{path}").ends_with(end))
        || CI_FOLDERS.contains(&&*path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ci_definitions_are_told_from_other_files() {
        for path in [".github/workflows/a.yml", ".GitLab-CI.yml", "ci/Jenkinsfile", "action.yml"] {
            assert!(is_ci_definition(path), "{path}");
        }
        for path in [".github/CODEOWNERS", "docs/.github/workflows/a.yml", "transaction.yml"] {
            assert!(!is_ci_definition(path), "{path}");
        }
    }
}
