//! Signs commits before they are pushed. An agent has no key, so its commits are unsigned.

use std::collections::HashMap;
use std::time::Duration;

use nightdesk_workspace::CommitId;

use super::{GitError, Publication, Repository};

/// A key may wait for a touch or a passphrase while nobody is present.
const SIGNING_TIMEOUT: Duration = Duration::from_secs(60);

impl Repository {
    /// If the user signs commits, returns a signed copy of `head` with the same files, messages
    /// and authors. Otherwise, or if all commits are already signed, returns `head`.
    pub async fn sign(
        &self,
        publication: &Publication,
        head: &CommitId,
    ) -> Result<CommitId, GitError> {
        let setting =
            self.git.run_optional(&["config", "--type=bool", "--get", "commit.gpgSign"]).await?;
        if setting.as_deref() != Some("true") {
            return Ok(head.clone());
        }
        let options = ["-z", "--reverse", "--topo-order", "--format=%H"];
        let mut copies: HashMap<String, String> = HashMap::new();
        for commit in self.log(&options, head, &publication.published).await? {
            if let Some(copy) = self.signed_copy(&commit, &copies).await? {
                copies.insert(commit, copy);
            }
        }
        match copies.get(&**head) {
            Some(copy) => super::client::parse_commit(copy),
            None => Ok(head.clone()),
        }
    }

    /// Returns `None` if the commit is already signed and none of its parents was replaced.
    async fn signed_copy(
        &self,
        commit: &str,
        copies: &HashMap<String, String>,
    ) -> Result<Option<String>, GitError> {
        let text = self.git.run(&["cat-file", "commit", commit]).await?;
        let (headers, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let values =
            |name: &'static str| headers.lines().filter_map(move |line| line.strip_prefix(name));
        if values("gpgsig").next().is_some()
            && !values("parent ").any(|parent| copies.contains_key(parent))
        {
            return Ok(None);
        }
        // `NAME <EMAIL> SECONDS ZONE`
        let author = values("author ").next().unwrap_or_default();
        let (name, rest) = author.split_once(" <").unwrap_or_default();
        let (email, date) = rest.split_once("> ").unwrap_or_default();
        let git = self.git.with_timeout(SIGNING_TIMEOUT).with([
            ("GIT_AUTHOR_NAME", name),
            ("GIT_AUTHOR_EMAIL", email),
            ("GIT_AUTHOR_DATE", &format!("@{date}")),
        ]);

        let mut arguments = vec!["commit-tree", "-S"];
        for parent in values("parent ") {
            arguments.extend(["-p", copies.get(parent).map_or(parent, String::as_str)]);
        }
        arguments.extend(values("tree ").take(1));
        match git.run_with_text(&arguments, &format!("{message}\n")).await {
            Ok(copy) => Ok(Some(copy)),
            Err(error) => Err(GitError::CannotSign(error.to_string())),
        }
    }
}
