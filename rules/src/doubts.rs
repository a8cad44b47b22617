//! What is allowed in a rule, but is seldom what its writer meant.

use crate::catalog::{EventType, Family};
use crate::condition::{Clause, Test};
use crate::operator::Literal;
use crate::poll::Tracker;
use crate::rule::Rule;

impl Rule {
    /// Each with its fix.
    pub fn doubts(&self) -> Vec<String> {
        let steps = self.describe().steps.join("\n").replace("{{ ", "{{").replace(" }}", "}}");
        let fields = EventType::named(&self.trigger.kind).into_iter().flat_map(EventType::fields);
        let braced = fields
            .map(|field| field.name)
            .filter(|name| steps.contains(&format!("{{{{{name}}}}}")));
        let braced = braced
            .map(|name| format!("`{{{{{name}}}}}` is sent as it stands: write `${{{name}}}`"));
        braced.chain(self.when.clauses().iter().filter_map(|clause| self.doubt(clause))).collect()
    }

    fn doubt(&self, clause: &Clause) -> Option<String> {
        let Test::Values { operators, .. } = &clause.test else { return None };
        let mut texts =
            operators.iter().flat_map(|one| one.literals()).filter_map(|literal| match literal {
                Literal::Text(text) => Some(text),
                _ => None,
            });
        let (field, family) = (clause.key.as_str(), self.trigger.family());
        let is_on = |trackers: &[Tracker]| {
            family == Family::Ticket && trackers.contains(&self.trigger.tracker)
        };
        match field {
            "issue_author" | "comment_author" | "user_name"
                if family != Family::Custom && texts.any(|text| text == "me") =>
            {
                let id = if field == "user_name" { "user".into() } else { format!("{field}_id") };
                Some(format!("`{field}` is a name, so \"me\" is not you there: test `{id}`"))
            }
            "issue_priority" if is_on(&[Tracker::Github]) => {
                Some("tickets on GitHub have no `issue_priority`: test `issue_labels`".into())
            }
            _ if field.ends_with("_id") && is_on(&[Tracker::Github, Tracker::Gitlab]) => {
                let name = texts.find(|text| text.parse::<u64>().is_err())?;
                Some(format!(
                    "`{field}` holds numeric ids, so \"{name}\" never fits: use \"me\" or the id, or put the name in the query"
                ))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    fn doubts(when: Value, title: &str) -> Vec<String> {
        let rule = json!({"id": "r", "trigger": {"type": "issue.created"}, "when": when, "actions": [{"type": "push", "title": title}]});
        crate::check_rule(rule).unwrap().rule.doubts()
    }

    #[test]
    fn likely_slips_are_named_and_sound_rules_are_not() {
        let slips =
            json!({"issue_author": "me", "issue_assignee_id": "octocat", "issue_priority": "high"});
        let fixes = ["`${issue_title}`", "`issue_author_id`", "numeric ids", "`issue_labels`"];
        let found = doubts(slips, "Fix {{ issue_title }}");
        assert!(
            found.len() == 4 && found.iter().zip(fixes).all(|(doubt, fix)| doubt.contains(fix)),
            "{found:?}"
        );
        assert!(
            doubts(
                json!({"issue_author": "octocat", "issue_assignee_id": ["me", "7"]}),
                "{{x}} ${issue_title}"
            )
            .is_empty()
        );
    }
}
