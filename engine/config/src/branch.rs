//! How a project's new branches are named.

use nightdesk_rules::Problem;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::slug;

const VARIABLES: [&str; 4] = ["${key}", "${title}", "${rule}", "${id}"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BranchTemplate(#[schemars(length(min = 1, max = 120))] String);

/// The values for a template's variables.
pub struct BranchParts<'a> {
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
        // Trackers link a branch to `APP-14` by that exact text, and to `acme/app#14` by its number.
        let key = ticket.and_then(|key| key.rsplit(['#', '!']).next()).unwrap_or_default();
        let key = key.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).take(40);
        let values = [key.collect(), slug(title), slug(rule), id.to_owned()];
        let mut filled = self.0.clone();
        for (variable, value) in VARIABLES.iter().zip(values) {
            filled = filled.replace(variable, &value);
        }
        // An empty value must not leave a stray dash or slash.
        let mut segments = Vec::new();
        for segment in filled.split('/') {
            let words: Vec<&str> = segment.split('-').filter(|word| !word.is_empty()).collect();
            if !words.is_empty() {
                segments.push(words.join("-"));
            }
        }
        let name = segments.join("/");
        if name.is_empty() { id.to_owned() } else { name }
    }

    pub fn problem(&self) -> Option<Problem> {
        let mut fixed_text = self.0.clone();
        for variable in VARIABLES {
            fixed_text = fixed_text.replace(variable, "");
        }
        let has_variable = fixed_text != self.0;
        let is_valid = fixed_text.chars().all(|c| c.is_ascii_alphanumeric() || "/-_".contains(c));
        if has_variable && is_valid {
            return None;
        }
        let variables = VARIABLES.join(", ");
        let fix =
            format!("use only letters, digits, `/`, `-` and `_`, and at least one of {variables}");
        Some(Problem::new(
            "branch",
            "the template does not give each task a valid branch name",
            fix,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_name_contains_the_key_that_its_tracker_links() {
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
