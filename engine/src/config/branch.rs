//! How a project's new branches are named.

use nightdesk_local::slug;
use nightdesk_rules::Problem;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const VARIABLES: [&str; 4] = ["${key}", "${title}", "${rule}", "${id}"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct BranchTemplate(#[schemars(length(min = 1, max = 120))] String);

pub(crate) struct BranchParts<'a> {
    pub ticket: Option<&'a str>,
    pub title: &'a str,
    pub rule: &'a str,
    pub id: &'a str,
}

impl Default for BranchTemplate {
    fn default() -> Self {
        Self("nightdesk/${key}-${title}-${id}".into())
    }
}

impl BranchTemplate {
    pub fn render(&self, BranchParts { ticket, title, rule, id }: BranchParts<'_>) -> String {
        // Trackers link a branch to `APP-14` by that very text, and to `acme/app#14` by its number.
        let key = ticket.and_then(|key| key.rsplit(['#', '!']).next()).unwrap_or_default();
        let key = key.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).take(40);
        let values = [key.collect(), slug(title), slug(rule), id.to_owned()];
        let filled = VARIABLES
            .iter()
            .zip(values)
            .fold(self.0.clone(), |text, (name, value)| text.replace(name, &value));
        // An empty key leaves no dash or slash behind.
        let joined = |parts: Vec<String>, with| {
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(with)
        };
        let name = joined(
            filled
                .split('/')
                .map(|part| joined(part.split('-').map(String::from).collect(), "-"))
                .collect(),
            "/",
        );
        if name.is_empty() { id.to_owned() } else { name }
    }

    pub fn problem(&self) -> Option<Problem> {
        let rest = VARIABLES.iter().fold(self.0.clone(), |text, name| text.replace(name, ""));
        let is_plain = rest.chars().all(|c| c.is_ascii_alphanumeric() || "/-_".contains(c));
        (!is_plain || rest == self.0).then(|| {
            let fix = format!(
                "write it with letters, digits, `/`, `-` and `_`, and some of {}",
                VARIABLES.join(", ")
            );
            Problem::new("branch", "it does not give each task a valid branch name", fix)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_holds_the_key_as_its_tracker_knows_it() {
        let render = |template: &str, ticket| {
            BranchTemplate(template.into()).render(BranchParts {
                ticket,
                title: "-../`Log` in",
                rule: "r.1",
                id: "abc",
            })
        };
        assert_eq!(render("fix/${key}-${title}", Some("APP-14")), "fix/APP-14-log-in");
        assert_eq!(render("${key}/${rule}", Some("acme/app#14")), "14/r-1");
        assert_eq!(render("${key}/x-${key}-${id}", None), "x-abc");
        assert_eq!(render("${key}", Some("--${id}..")), "id");
        for template in ["main", "${ticket}", "a b/${key}"] {
            assert!(BranchTemplate(template.into()).problem().is_some(), "{template}");
        }
    }
}
