//! Limits on what a rule's agents do.

use std::fmt;
use std::str::FromStr;

use globset::{GlobBuilder, GlobMatcher};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::problem::{Invalid, quoted, shorten};
use crate::time::Duration;

pub(crate) const CONCURRENT_TASKS: u32 = 2;
pub(crate) const FILES_CHANGED: u32 = 25;
pub(crate) const RUN_MINUTES: u32 = 60;
pub(crate) const PLAYBOOK_MINUTES: u32 = 20;

/// Guardrails as a rule, a project or a repository writes them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Guardrails {
    /// How many of its tasks may work at once; the rest queue. 2 by default.
    #[schemars(range(min = 1))]
    pub max_concurrent_tasks: Option<u32>,
    /// How many files a task may change. 25 by default.
    #[schemars(range(min = 1))]
    pub max_files_changed: Option<u32>,
    /// Paths that a task may not change, like `infra/**` or `*.pem`.
    #[serde(default)]
    #[schemars(with = "Vec<WrittenPattern>", length(max = 200))]
    pub path_denylist: Vec<PathPattern>,
    /// What a run may cost, in US dollars. Past it the rule goes off. 0, the default, is no limit.
    #[schemars(range(min = 0))]
    pub max_cost_usd: Option<f64>,
    /// How many minutes a run's agents may work. 60 by default, and 20 for a playbook.
    #[schemars(range(min = 1))]
    pub max_run_minutes: Option<u32>,
    /// Whether merging waits for green checks. True by default.
    pub require_clean_ci: Option<bool>,
}

/// The guardrails that hold for a run.
#[derive(Debug, Clone, PartialEq)]
pub struct Bounds {
    pub concurrent_tasks: u32,
    pub files_changed: u32,
    pub denied_paths: Vec<PathPattern>,
    pub cost_usd: Option<f64>,
    pub working_time: Duration,
    pub needs_green_checks: bool,
}

impl Guardrails {
    /// These, with the defaults filled in and the strictest of `others` on top.
    pub fn within<'a>(&'a self, others: impl IntoIterator<Item = &'a Self> + Clone) -> Bounds {
        let lowest = |of: fn(&Self) -> Option<u32>, default| {
            others.clone().into_iter().filter_map(of).fold(of(self).unwrap_or(default), Ord::min)
        };
        let all = || others.clone().into_iter().chain([self]);
        Bounds {
            concurrent_tasks: lowest(|one| one.max_concurrent_tasks, CONCURRENT_TASKS),
            files_changed: lowest(|one| one.max_files_changed, FILES_CHANGED),
            denied_paths: all().flat_map(|one| one.path_denylist.clone()).collect(),
            cost_usd: all()
                .filter_map(|one| one.max_cost_usd)
                .filter(|cap| *cap > 0.0)
                .reduce(f64::min),
            working_time: Duration::minutes(lowest(|one| one.max_run_minutes, RUN_MINUTES)),
            needs_green_checks: self.require_clean_ci.is_none()
                || all().any(|one| one.require_clean_ci == Some(true)),
        }
    }

    pub(crate) fn describe(&self) -> impl Iterator<Item = String> {
        let denied: Vec<_> = self.path_denylist.iter().map(|pattern| &*pattern.written).collect();
        let notes = [
            self.max_concurrent_tasks
                .map(|most| format!("has at most {most} of its tasks at work")),
            self.max_files_changed
                .map(|most| format!("stops when a task changes over {most} files")),
            (!denied.is_empty()).then(|| format!("stops when a task changes {}", quoted(denied))),
            self.max_cost_usd
                .filter(|cap| *cap > 0.0)
                .map(|cap| format!("goes off when a run costs over ${cap}")),
            self.max_run_minutes.map(|most| format!("stops a run after {most} minutes of work")),
            (self.require_clean_ci == Some(false)).then(|| "merges without green checks".into()),
        ];
        notes.into_iter().flatten()
    }
}

/// Like a line of `.gitignore`, but blind to case, since some file systems are.
#[derive(Debug, Clone)]
pub struct PathPattern {
    written: String,
    matcher: GlobMatcher,
}

#[derive(JsonSchema)]
#[schemars(inline, extend("format" = "nightdesk-path-pattern"))]
#[expect(dead_code, reason = "it is only a schema")]
struct WrittenPattern(#[schemars(length(min = 1, max = 500))] String);

impl PathPattern {
    /// Whether it names `path`, or a folder that holds it.
    pub fn covers(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.chain([path]).any(|path| self.matcher.is_match(path))
    }
}

impl FromStr for PathPattern {
    type Err = Invalid;

    fn from_str(written: &str) -> Result<Self, Invalid> {
        let refuse = |why: &dyn fmt::Display| {
            let message = format!("`{}` is not a pattern of paths ({why})", shorten(written, 60));
            Invalid::new(message, "write it like `infra/**` or `*.pem`")
        };
        let bare = written.trim().trim_end_matches('/');
        if bare.is_empty() || bare.starts_with('!') || bare.contains('\\') {
            return Err(refuse(&"it must name something, with `/` and without `!`"));
        }
        let anchored = bare.trim_start_matches("./").trim_start_matches('/');
        let glob = if bare.contains('/') { anchored.to_owned() } else { format!("**/{bare}") };
        let glob = GlobBuilder::new(&glob).literal_separator(true).case_insensitive(true).build();
        let matcher = glob.map_err(|error| refuse(error.kind()))?.compile_matcher();
        Ok(Self { written: written.to_owned(), matcher })
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

impl PartialEq for PathPattern {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

crate::serde_as_text!(PathPattern);

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pattern_covers_what_gitignore_would() {
        for (pattern, covered, spared) in [
            ("infra/**", "Infra/a/b.tf", "src/infra/b.tf"),
            ("infra/", "src/infra/b.tf", "infrastructure/b.tf"),
            ("*.pem", "keys/.a.pem", "a.pem.txt"),
            ("/Cargo.lock", "Cargo.lock", "tools/Cargo.lock"),
            ("./.github/*.yml", ".github/a.yml", ".github/b/a.yml"),
        ] {
            let pattern: PathPattern = pattern.parse().unwrap();
            assert!(pattern.covers(covered) && !pattern.covers(spared), "{pattern}");
        }
        for pattern in ["/", "!a", "a[", r"infra\main.tf"] {
            assert!(pattern.parse::<PathPattern>().is_err(), "{pattern}");
        }
    }

    #[test]
    fn a_project_can_only_tighten() {
        let [rule, project] = [
            json!({"max_files_changed": 100, "max_cost_usd": 3, "require_clean_ci": false, "path_denylist": ["a"]}),
            json!({"max_files_changed": 50, "max_cost_usd": 0, "max_run_minutes": 600, "require_clean_ci": true, "path_denylist": ["b"]}),
        ]
        .map(|written| Guardrails::deserialize(written).unwrap());
        let bounds = rule.within([&project]);
        assert_eq!(
            (bounds.files_changed, bounds.cost_usd, bounds.working_time),
            (50, Some(3.0), Duration::hours(1))
        );
        assert!(bounds.needs_green_checks && bounds.denied_paths.len() == 2);
        assert!(!rule.within([]).needs_green_checks);
        assert!(Guardrails::default().within([&rule]).needs_green_checks);
    }
}
